#!/usr/bin/env python3
"""Estimate an affine LDA transform from labelled vectors."""

from argparse import Namespace

import numpy as np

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
    from isogloss.backends.scatter import kaldi_lda  # scipy, which --help should not wait for

    table, labels = open_table(options.rspecifier), read_labels(options.labels_rspecifier)
    keys = [key for key in table if key in labels]
    classes = np.unique([labels[key] for key in keys], return_inverse=True)[1]
    matrix = kaldi_lda(
        stack_vectors(table, keys, options.rspecifier), classes, options.dim, options.total_covariance_factor
    )
    write_matrix(options.matrix, matrix, options.binary)


if __name__ == "__main__":
    program.run(main)
