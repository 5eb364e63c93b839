#!/usr/bin/env python3
"""Keep the frames that voice activity marks as speech."""

from argparse import Namespace

from isogloss.io.program import Program
from isogloss.io.speech_frames import speech_frames_of
from isogloss.io.tables import write_entries

program = Program(__doc__)
program.argument("feats_rspecifier", "the features")
program.argument("vad_rspecifier", "their voice activity")
program.argument("wspecifier", "where to write")


def main(options: Namespace) -> None:
    write_entries(options.wspecifier, speech_frames_of(options.feats_rspecifier, options.vad_rspecifier))


if __name__ == "__main__":
    program.run(main)
