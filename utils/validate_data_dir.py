#!/usr/bin/env python3
"""Check a Kaldi data directory, and say what to change. Nothing is written."""

from argparse import Namespace
from pathlib import Path

from isogloss.errors import InputError
from isogloss.io.data_dir import faults
from isogloss.io.program import Program

program = Program(__doc__)
program.argument("data", "the data directory", type=Path)


def main(options: Namespace) -> None:
    if found := faults(options.data):
        raise InputError(f"{options.data} is not a valid data directory:" + "".join(f"\n- {fault}" for fault in found))
    print(f"{options.data} is a valid data directory")


if __name__ == "__main__":
    program.run(main)
