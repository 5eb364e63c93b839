#!/usr/bin/env python3
"""Extract an i-vector from each utterance's features and posteriors, with our extractor or with Kaldi's."""

import os
from argparse import Namespace

from isogloss.kaldi.model_files import KaldiExtractor
from isogloss.kaldi.options import Program
from isogloss.kaldi.posteriors import Posteriors
from isogloss.kaldi.tables import paired, write_entries
from isogloss.kaldi.voiced import voiced_frames
from isogloss.models.statistics import in_batches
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
    entries = paired(voiced_frames(options.feats_rspecifier, ""), options.posteriors_rspecifier, Posteriors.read)
    batches = in_batches(
        stored.gmm, ((key, pair) for key, *pair in entries), lambda pair: pair[1].sums(stored.gmm, pair[0])
    )
    write_entries(options.wspecifier, stored.under(stored.gmm).keyed(batches))


if __name__ == "__main__":
    program.run(main)
