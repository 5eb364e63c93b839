#!/usr/bin/env python3
"""Split a data directory by the accent identified for each speaker. Writes spk2accent and parts/ACCENT."""

from argparse import Namespace
from pathlib import Path

import isogloss
from isogloss.asr.routing import split_by_accent
from isogloss.io.program import Program

program = Program(__doc__)
program.option("seconds", 43.0, "the seconds of speech to decide from", minimum=0.2)
program.option("min-probability", 0.0, "under this, a speaker goes to the part called unsure", minimum=0)
program.argument("model", "an accent model")
program.argument("data", "the data directory", type=Path)
program.argument("directory", "where to write", type=Path)


def main(options: Namespace) -> None:
    model = isogloss.load(options.model)
    split_by_accent(model, options.data, options.directory, options.seconds, options.min_probability)


if __name__ == "__main__":
    program.run(main)
