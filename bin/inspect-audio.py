#!/usr/bin/env python3
"""Decode every utterance of a data directory, and list its rate, length, bandwidth and checksum, or its fault."""

from argparse import Namespace
from pathlib import Path

from isogloss.experiment.preparation import inspect_audio
from isogloss.kaldi.data_dir import DataDir
from isogloss.kaldi.options import Program

program = Program(__doc__)
program.argument("data", "the data directory", type=Path)
program.argument("inventory", "the JSON file to write", type=Path)


def main(options: Namespace) -> None:
    inspect_audio(DataDir.read(options.data), options.inventory)


if __name__ == "__main__":
    program.run(main)
