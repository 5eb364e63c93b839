#!/usr/bin/env python3
"""Decode every utterance of a data directory, and measure it or name its fault."""

from argparse import Namespace
from pathlib import Path

from isogloss.io.data_dir import DataDir
from isogloss.io.program import Program
from isogloss.stages.inventory import inspect_audio
from isogloss.stages.options import (
    add_detector,
)

program = Program(__doc__)
add_detector(program)
program.argument("data", "the data directory, which gets audio.json, band levels and fingerprints", type=Path)


def main(options: Namespace) -> None:
    inspect_audio(DataDir.read(options.data), options.data, options.speech_detector)


if __name__ == "__main__":
    program.run(main)
