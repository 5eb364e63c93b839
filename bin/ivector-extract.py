#!/usr/bin/env python3
"""Extract an i-vector from each utterance's features and posteriors, with our extractor or with Kaldi's."""

import os
from argparse import Namespace

from isogloss.gmm.model_files import KaldiExtractor
from isogloss.gmm.posteriors import Posteriors
from isogloss.gmm.statistics import in_batches
from isogloss.io.program import Program
from isogloss.io.speech_frames import speech_frames_of
from isogloss.io.tables import paired, write_entries
from isogloss.parallel import THREADS_VARIABLE

program = Program(__doc__)
program.option("num-threads", 1, "threads to use", minimum=1)
program.argument("extractor", "the extractor, such as final.ie")
program.argument("feats_rspecifier", "the features")
program.argument("posteriors_rspecifier", "their posteriors")
program.argument("wspecifier", "where to write the i-vectors")


def main(options: Namespace) -> None:
    os.environ[THREADS_VARIABLE] = str(options.num_threads)
    stored = KaldiExtractor.read(options.extractor)
    entries = paired(speech_frames_of(options.feats_rspecifier, ""), options.posteriors_rspecifier, Posteriors.read)
    batches = in_batches(
        stored.gmm, ((key, pair) for key, *pair in entries), lambda pair: pair[1].sums(stored.gmm, pair[0])
    )
    write_entries(options.wspecifier, stored.under(stored.gmm).keyed(batches))


if __name__ == "__main__":
    program.run(main)
