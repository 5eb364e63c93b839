"""Gaussian mixtures with full covariances, as products on blocks of `[1, x, the lower triangle of xx']`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from isogloss.arrays import Array, blocks
from isogloss.devices import CPU
from isogloss.gmm.diagonal import DiagonalGmm, all_shares

_FRAMES_PER_BLOCK = 256
_FLOOR = 1e-3  # added to every variance, as a share of the data's


def _expanded(frames: Array, centre: Array) -> Iterator[Array]:
    dim = frames.shape[1]
    for block in blocks(len(frames), _FRAMES_PER_BLOCK):
        # Time runs along the rows here, so that each product of two columns is one long multiplication.
        columns = np.ascontiguousarray((frames[block] - centre).T)
        expanded = np.ones((1 + dim + dim * (dim + 1) // 2, columns.shape[1]), np.float32)
        expanded[1 : 1 + dim] = columns
        for row in range(dim):
            np.multiply(columns[: row + 1], columns[row], out=expanded[1 + dim + row * (row + 1) // 2 :][: row + 1])
        yield expanded.T


@dataclass(frozen=True)
class FullGmm:
    weights: Array
    means: Array
    covariances: Array

    @classmethod
    def from_diagonal(cls, gmm: DiagonalGmm) -> "FullGmm":
        return cls(gmm.weights, gmm.means, gmm.variances[:, :, None] * np.eye(gmm.dim))

    @cached_property
    def centre(self) -> Array:
        return (self.weights @ self.means / self.weights.sum()).astype(np.float32)

    @cached_property
    def _coefficients(self) -> Array:
        means, precisions, dim = self.means - self.centre, np.linalg.inv(self.covariances), self.means.shape[1]
        linear = (precisions @ means[:, :, None])[:, :, 0]
        spread = np.linalg.slogdet(2 * np.pi * self.covariances)[1] + (linear * means).sum(axis=1)
        quadratic = (precisions * (np.eye(dim) / 2 - 1))[:, np.tri(dim, dtype=bool)]
        columns = np.column_stack([np.log(np.maximum(self.weights, 1e-30)) - spread / 2, linear, quadratic])
        return np.ascontiguousarray(columns.T, np.float32)

    def scored_blocks(self, frames: Array) -> Iterator[tuple[Array, Array, Array]]:
        for expanded in _expanded(frames, self.centre):
            scores = expanded @ self._coefficients
            yield expanded, scores, CPU.row_maxima(scores)

    def em_step(self, frames: Array) -> "FullGmm":
        """Each old covariance counts as many frames as it has rows, so a component with few frames stays invertible."""
        dim, sums = frames.shape[1], np.zeros(self._coefficients.shape[::-1])
        for expanded, scores, best in self.scored_blocks(frames):
            shares, totals = all_shares(scores, best)
            sums += (shares / totals) @ expanded
        counts, first, packed = np.split(sums, [1, 1 + dim], axis=1)
        means, second = first / (counts + 1e-6), np.zeros((len(sums), dim, dim))
        second[:, np.tri(dim, dtype=bool)] = packed
        scatter = second + np.tril(second, -1).mT - first[:, :, None] * means[:, None]
        covariances = (scatter + dim * self.covariances) / (counts[:, :, None] + dim)
        floor = np.diag(_FLOOR * np.diagonal(second.sum(axis=0)) / len(frames) + 1e-10)
        return FullGmm((counts[:, 0] + 1e-3) / (counts + 1e-3).sum(), means + self.centre, covariances + floor)
