#!/usr/bin/env python3
"""Name each speaker's accent from the start of their speech. Writes DIRECTORY/10s/spk2accent, and so on."""

from argparse import Namespace
from pathlib import Path

import isogloss
from isogloss.asr.routing import durations, identify, write_decisions
from isogloss.io.data_dir import DataDir
from isogloss.io.program import Program

program = Program(__doc__)
program.option("seconds", "43", "the seconds of speech to decide from, with commas between several")
program.option("min-probability", 0.0, "under this, a speaker is unsure", minimum=0)
program.argument("model", "an accent model")
program.argument("data", "the data directory", type=Path)
program.argument("directory", "where to write", type=Path)


def main(options: Namespace) -> None:
    wanted = durations(options.seconds)
    found = identify(isogloss.load(options.model), DataDir.read(options.data), wanted)
    for seconds, answers in zip(wanted, found, strict=True):
        write_decisions(options.directory / f"{seconds}s", answers, options.min_probability)


if __name__ == "__main__":
    program.run(main)
