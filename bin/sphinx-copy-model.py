#!/usr/bin/env python3
"""Write PocketSphinx's US English acoustic model in the form that can be adapted."""

from argparse import Namespace
from pathlib import Path

from isogloss.asr.sphinx import write_unadapted
from isogloss.io.program import Program

program = Program(__doc__)
program.argument("model", "the directory to write", type=Path)


def main(options: Namespace) -> None:
    write_unadapted(options.model)


if __name__ == "__main__":
    program.run(main)
