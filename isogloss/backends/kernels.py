"""Kernels from inner products, and the decisions of support vector machines from their stored coefficients."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from isogloss.arrays import Array
from isogloss.errors import InputError

KERNELS = ("linear", "rbf", "poly")


def check_kernel(kernel: str) -> None:
    if kernel not in KERNELS:
        raise InputError(f"the kernel should be one of {', '.join(KERNELS)}")


@dataclass(frozen=True)
class Gram:
    """The inner products of some vectors with the training vectors: all that any of the kernels needs."""

    products: Array
    own_squares: Array
    training_squares: Array
    dim: int

    @classmethod
    def of(cls, vectors: Array, training: Array) -> "Gram":
        own, others = (np.vecdot(each, each).astype(np.float64) for each in (vectors, training))
        return cls((vectors @ training.T).astype(np.float64), own, others, training.shape[1])

    def kernel(self, kind: str, degree: int) -> Array:
        """With LIBSVM's defaults: gamma is one over the dimension, and a polynomial has no constant."""
        if kind == "rbf":
            return np.exp((2 * self.products - self.own_squares[:, None] - self.training_squares) / self.dim)
        return self.products if kind == "linear" else (self.products / self.dim) ** degree


def pair_coefficients(fitted: Any) -> Array:
    """A fitted `SVC` as a row for each pair of classes: a weight for each support vector, then an offset.

    A positive decision is for the first class of the pair.
    """
    classes, ends = len(fitted.classes_), np.cumsum(fitted.n_support_)
    owned = [slice(end - count, end) for end, count in zip(ends, fitted.n_support_, strict=True)]
    rows = np.zeros((len(fitted.intercept_), ends[-1] + 1))
    for row, (first, second) in zip(rows, combinations(range(classes), 2), strict=True):
        row[owned[first]] = fitted.dual_coef_[second - 1, owned[first]]
        row[owned[second]] = fitted.dual_coef_[first, owned[second]]
    rows[:, -1] = fitted.intercept_
    return -rows if classes == 2 else rows  # scikit-learn flips LIBSVM's sign for two classes


def pair_votes(decisions: Array, classes: int) -> Array:
    """For each row of decisions, how many pairs each class wins. In a tie, LIBSVM answers the first, as argmax does."""
    first, second = np.eye(classes, dtype=np.float32)[np.array(np.triu_indices(classes, 1))]
    return (decisions > 0).astype(np.float32) @ (first - second) + second.sum(axis=0)
