#!/usr/bin/env python3
"""Extract an i-vector from each utterance's features, with no table of posteriors in between."""

from argparse import Namespace

from isogloss.gmm.model_files import read_extractor, read_gmm
from isogloss.gmm.statistics import in_batches
from isogloss.io.program import Program
from isogloss.io.speech_frames import speech_frames_of
from isogloss.io.tables import write_entries

program = Program(__doc__)
program.option("vad", "", "an rspecifier of voice activity; without it, every frame counts")
program.argument("ubm", "the diagonal UBM that the extractor was trained under")
program.argument("extractor", "the extractor, such as final.ie")
program.argument("feats_rspecifier", "the features")
program.argument("wspecifier", "where to write the i-vectors")


def main(options: Namespace) -> None:
    ubm = read_gmm(options.ubm)
    batches = in_batches(ubm, speech_frames_of(options.feats_rspecifier, options.vad))
    write_entries(options.wspecifier, read_extractor(options.extractor, ubm).keyed(batches))


if __name__ == "__main__":
    program.run(main)
