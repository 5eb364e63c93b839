#!/usr/bin/env python3
"""Copy a table of matrices, as between binary, text and compressed input."""

from argparse import Namespace

import numpy as np

from isogloss.io.objects import ObjectWriter
from isogloss.io.program import Program
from isogloss.io.tables import COMPRESSED, map_table

program = Program(__doc__)

program.option("compress", False, "store a byte a value, which loses a little precision")
program.argument("rspecifier", "the features to read")
program.argument("wspecifier", "where to write")


def main(options: Namespace) -> None:
    map_table(
        options.rspecifier,
        options.wspecifier,
        np.asarray,
        ndim=2,
        encode=COMPRESSED if options.compress else ObjectWriter.array,
    )


if __name__ == "__main__":
    program.run(main)
