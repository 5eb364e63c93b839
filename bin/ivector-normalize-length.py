#!/usr/bin/env python3
"""Scale vectors to one length."""

from argparse import Namespace

from isogloss.backends.lengths import unit_length
from isogloss.io.program import Program
from isogloss.io.tables import map_table

program = Program(__doc__)
program.option("normalize", True, "if false, vectors are copied as they are")
program.option("scaleup", True, "scale to the square root of the dimension, in place of 1")
program.argument("rspecifier", "the vectors to read")
program.argument("wspecifier", "where to write")


def main(options: Namespace) -> None:
    map_table(
        options.rspecifier,
        options.wspecifier,
        lambda vector: unit_length(vector) * len(vector) ** (0.5 * options.scaleup) if options.normalize else vector,
        ndim=1,
    )


if __name__ == "__main__":
    program.run(main)
