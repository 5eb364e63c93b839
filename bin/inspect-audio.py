#!/usr/bin/env python3
"""Decode every utterance of a data directory, and measure it, or name its fault."""

from argparse import Namespace
from pathlib import Path

from isogloss.experiment.inventory import inspect_audio
from isogloss.experiment.options import add_detector
from isogloss.kaldi.data_dir import DataDir
from isogloss.kaldi.options import Program

program = Program(__doc__)
add_detector(program)
program.argument("data", "the data directory", type=Path)
program.argument("inventory", "the JSON file to write; band levels and fingerprints go beside it", type=Path)


def main(options: Namespace) -> None:
    inspect_audio(DataDir.read(options.data), options.inventory, options.speech_detector)


if __name__ == "__main__":
    program.run(main)
