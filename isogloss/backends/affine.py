"""Affine maps in the form of Kaldi's `transform.mat`: outputs by inputs, with any offset as a last column."""

import numpy as np

from isogloss.arrays import Array
from isogloss.errors import InputError


def affine(directions: Array, centre: Array) -> Array:
    """The map that subtracts `centre`, then projects on the rows of `directions`."""
    return np.column_stack([directions, -directions @ centre]).astype(np.float32)


def transformed(vectors: Array, matrix: Array) -> Array:
    dim = vectors.shape[-1]
    if matrix.shape[1] not in (dim, dim + 1):
        raise InputError(f"a transform with {matrix.shape[1]} columns does not fit vectors of {dim} dimensions")
    projected = vectors @ matrix[:, :dim].T
    return projected + matrix[:, dim] if matrix.shape[1] > dim else projected
