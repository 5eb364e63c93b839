#!/usr/bin/env python3
"""Keep the frames that voice activity marks as speech."""

from argparse import Namespace

from isogloss.kaldi.options import Program
from isogloss.kaldi.tables import write_entries
from isogloss.kaldi.voiced import voiced_frames

program = Program(__doc__)
program.argument("feats_rspecifier", "the features")
program.argument("vad_rspecifier", "their voice activity")
program.argument("wspecifier", "where to write")


def main(options: Namespace) -> None:
    write_entries(options.wspecifier, voiced_frames(options.feats_rspecifier, options.vad_rspecifier))


if __name__ == "__main__":
    program.run(main)
