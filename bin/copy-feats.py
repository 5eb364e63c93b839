#!/usr/bin/env python3
"""Copy a table of matrices, as between binary, text and compressed input."""

from argparse import Namespace

import numpy as np

from isogloss.kaldi.options import Program
from isogloss.kaldi.tables import map_table

program = Program(__doc__)

program.argument("rspecifier", "the features to read")
program.argument("wspecifier", "where to write")


def main(options: Namespace) -> None:
    map_table(options.rspecifier, options.wspecifier, np.asarray, ndim=2)


if __name__ == "__main__":
    program.run(main)
