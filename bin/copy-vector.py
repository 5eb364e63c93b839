#!/usr/bin/env python3
"""Copy a table of vectors, as between binary and text."""

from argparse import Namespace

import numpy as np

from isogloss.io.program import Program
from isogloss.io.tables import map_table

program = Program(__doc__)

program.argument("rspecifier", "the vectors to read")
program.argument("wspecifier", "where to write")


def main(options: Namespace) -> None:
    map_table(options.rspecifier, options.wspecifier, np.asarray, ndim=1)


if __name__ == "__main__":
    program.run(main)
