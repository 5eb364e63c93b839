#!/usr/bin/env python3
"""Fuse each fold's scores with the members that were chosen without it, and measure every system."""

from argparse import Namespace
from pathlib import Path

from isogloss.io.files import read_text
from isogloss.io.program import Program
from isogloss.stages.fusing import fuse

program = Program(__doc__)
program.argument("systems", "a file of the systems", type=Path)
program.argument(
    "directory", "the lists and selections, such as exp/fusion; it gets utt2hyp and results.tsv", type=Path
)


def main(options: Namespace) -> None:
    fuse(options.directory, read_text(options.systems).split())


if __name__ == "__main__":
    program.run(main)
