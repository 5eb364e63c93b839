#!/usr/bin/env python3
"""Join the tables of several compute-voice-features.py jobs, and name the utterances that are lost."""

from argparse import Namespace
from pathlib import Path

from isogloss.gender.tables import join_features
from isogloss.kaldi.options import Program

program = Program(__doc__)
program.option("whisper", False, "the shards have a whisper.scp too")
program.argument("inventory", "what inspect-audio.py wrote for the whole corpus", type=Path)
program.argument("directory", "where to write the joined tables", type=Path)
program.argument("shards", "the directories of the jobs", type=Path, nargs="+")


def main(options: Namespace) -> None:
    join_features(options.inventory, options.directory, options.shards, options.whisper)


if __name__ == "__main__":
    program.run(main)
