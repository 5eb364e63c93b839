#!/usr/bin/env python3
"""Estimate an affine LDA transform from labelled vectors."""

import logging
from argparse import Namespace

import numpy as np

from isogloss.errors import InputError
from isogloss.io.matrices import write_matrix
from isogloss.io.program import Program
from isogloss.io.tables import open_table, read_labels, stack_vectors

program = Program(__doc__)
program.option("dim", 100, "the dimensions kept; at most one fewer than the classes", minimum=1)
program.option("total-covariance-factor", 0.0, "0 whitens the within-class covariance, and 1 the total", minimum=0)
program.option("binary", True, "write the matrix in binary")
program.argument("rspecifier", "the vectors")
program.argument("labels_rspecifier", "their classes, such as ark:utt2lang")
program.argument("matrix", "the transform to write, such as transform.mat")


def main(options: Namespace) -> None:
    from isogloss.backends.scatter import lda  # scipy, which --help should not wait for

    table, labels = open_table(options.rspecifier), read_labels(options.labels_rspecifier)
    keys = [key for key in table if key in labels]
    classes = np.unique([labels[key] for key in keys], return_inverse=True)[1]
    vectors, count = stack_vectors(table, keys, options.rspecifier), len(np.unique(classes))
    if options.dim > (most := min(count - 1, vectors.shape[1])):
        raise InputError(
            f"{count} classes in {vectors.shape[1]} dimensions give {most} discriminants at most: "
            f"lower --dim from {options.dim}"
        )
    if len(matrix := lda(vectors, classes, options.dim, options.total_covariance_factor)) < options.dim:
        message = "keeping %d of the %d dimensions asked for: the class means span no more"
        logging.getLogger("isogloss").warning(message, len(matrix), options.dim)
    write_matrix(options.matrix, matrix, options.binary)


if __name__ == "__main__":
    program.run(main)
