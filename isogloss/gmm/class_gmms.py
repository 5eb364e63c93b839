"""One mixture a class, all of one size and held as a single large one, so that one product scores every class."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from isogloss.arrays import Array
from isogloss.devices import CPU
from isogloss.gmm.diagonal import LOWEST_EXPONENT, DiagonalGmm
from isogloss.gmm.full import FullGmm

Gmm = DiagonalGmm | FullGmm


def mixture_scores(scores: Array, axis: int) -> Array:
    """Log-likelihoods from components' scores, which lie along `axis` and are overwritten."""
    best = scores.max(axis=axis, keepdims=True)
    scores -= best
    return best.squeeze(axis) + np.log(CPU.exponentials(scores, LOWEST_EXPONENT).sum(axis=axis))


@dataclass(frozen=True)
class ClassGmms:
    joined: Gmm  # every class's first component, then every class's second, and so on
    classes: int

    @classmethod
    def of(cls, gmms: Sequence[Gmm]) -> "ClassGmms":
        """A smaller mixture is filled up with components of no weight."""
        size = max(len(gmm.weights) for gmm in gmms)
        weights, *rest = (
            np.stack([getattr(gmm, part.name).take(range(size), axis=0, mode="clip") for gmm in gmms], axis=1)
            for part in fields(gmms[0])
        )
        weights = weights * (np.arange(size)[:, None] < [len(gmm.weights) for gmm in gmms]) / len(gmms)
        return cls(
            type(gmms[0])(weights.ravel(), *(part.reshape(weights.size, *part.shape[2:]) for part in rest)), len(gmms)
        )

    def mean_log_likelihoods(self, frames: Array) -> Array:
        total = np.zeros(self.classes)
        for _, scores, _ in self.joined.scored_blocks(frames):
            # With components on the first axis, the sums over them run along whole rows.
            total += mixture_scores(np.ascontiguousarray(scores.T).reshape(-1, self.classes, len(scores)), 0).sum(
                axis=1
            )
        return total / len(frames) + np.log(self.classes)

    def to_matrix(self) -> Array:
        """A row a component: its class, weight and mean, then its variances or its whole covariance."""
        weights, *rest = (getattr(self.joined, part.name) for part in fields(self.joined))
        owners = np.arange(len(weights)) % self.classes
        return np.column_stack([owners, weights, *(part.reshape(len(weights), -1) for part in rest)])

    @classmethod
    def from_matrix(cls, matrix: Array, full: bool) -> "ClassGmms":
        dim = int(np.sqrt(matrix.shape[1] - 2)) if full else matrix.shape[1] // 2 - 1
        weights, means, spread = matrix[:, 1], matrix[:, 2 : 2 + dim], matrix[:, 2 + dim :]
        joined = FullGmm(weights, means, spread.reshape(-1, dim, dim)) if full else DiagonalGmm(weights, means, spread)
        return cls(joined, int(matrix[:, 0].max()) + 1)
