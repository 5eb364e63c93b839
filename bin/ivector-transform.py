#!/usr/bin/env python3
"""Apply a linear or affine transform to vectors."""

from argparse import Namespace

from isogloss.backends.affine import transformed
from isogloss.io.matrices import read_matrix
from isogloss.io.program import Program
from isogloss.io.tables import map_table

program = Program(__doc__)
program.argument("matrix", "the transform, such as transform.mat")
program.argument("rspecifier", "the vectors to read")
program.argument("wspecifier", "where to write")


def main(options: Namespace) -> None:
    matrix = read_matrix(options.matrix)
    map_table(options.rspecifier, options.wspecifier, lambda vector: transformed(vector, matrix), ndim=1)


if __name__ == "__main__":
    program.run(main)
