"""Gaussian mixtures with diagonal covariances: likelihoods and sufficient statistics.

Both are float32 matrix products on blocks of `[1, x, x * x]` that fit the cache. Frames are centred
on the mixture's mean first, so float32 is enough however far from zero they lie.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from isogloss.arrays import Array, blocks, row_by_row
from isogloss.errors import InputError

_BLOCK_VALUES = 1 << 18
_LOG2_E = 1 / np.log(2)
# Posteriors stay above 2 ** -60, because subnormal numbers slow matrix products many times over.
_LOWEST_EXPONENT, _HIGHEST_EXPONENT = np.float32(-60), np.float32(0)
_FEWEST_TO_PRUNE = 512
_PRUNED_EXPONENT = np.float32(-11)  # a two-thousandth of the frame's best component


@dataclass(frozen=True)
class DiagonalGmm:
    weights: Array
    means: Array
    variances: Array

    @property
    def size(self) -> int:
        return len(self.weights)

    @property
    def dim(self) -> int:
        return self.means.shape[1]

    @cached_property
    def centre(self) -> Array:
        return (self.weights @ self.means).astype(np.float32)

    def constants(self, means: Array) -> Array:
        """The part of each component's log-likelihood that does not depend on the frame."""
        spread = (np.log(2 * np.pi * self.variances) + means**2 / self.variances).sum(axis=1)
        return np.log(np.maximum(self.weights, 1e-30)) - spread / 2

    @cached_property
    def _coefficients(self) -> Array:
        """Turns `[1, x, x * x]` into log-likelihoods to base 2, whose exponential is the faster one."""
        means = self.means - self.centre
        columns = np.column_stack([self.constants(means), means / self.variances, -0.5 / self.variances])
        return np.ascontiguousarray(_LOG2_E * columns.T, np.float32)

    def _scored_blocks(self, frames: Array) -> Iterator[tuple[Array, Array, Array]]:
        """For each block: its expanded frames, every component's score, and each frame's best score."""
        if frames.shape[1] != self.dim:
            raise InputError(f"the features have {frames.shape[1]} dimensions and the model has {self.dim}")
        rows = max(1, min(len(frames), max(128, min(2048, _BLOCK_VALUES // self.size))))
        all_expanded = np.ones((rows, 1 + 2 * self.dim), np.float32)
        all_scores = np.empty((rows, self.size), np.float32)
        for block in blocks(len(frames), rows):
            centred = frames[block] - self.centre
            expanded, scores = all_expanded[: len(centred)], all_scores[: len(centred)]
            expanded[:, 1 : 1 + self.dim] = centred
            expanded[:, 1 + self.dim :] = centred * centred
            np.matmul(expanded, self._coefficients, out=scores)
            yield expanded, scores, scores[np.arange(len(scores)), scores.argmax(axis=1)]

    def log_likelihoods(self, frames: Array) -> Array:
        parts = (
            best / _LOG2_E + np.log(_all_shares(scores, best)[1]) for _, scores, best in self._scored_blocks(frames)
        )
        return np.concatenate([np.zeros(0), *parts])

    @row_by_row()
    def moments(self, frames: Array, order: int) -> tuple[Array, float]:
        """Posterior-weighted sums of `[1, x]` or `[1, x, x * x]` about `centre`, and the total log-likelihood."""
        width = 1 + order * self.dim
        sums, log_likelihood = np.zeros((self.size, width)), 0.0
        shares_of = _likely_shares if self.size >= _FEWEST_TO_PRUNE else _all_shares
        for expanded, scores, best in self._scored_blocks(frames):
            shares, totals = shares_of(scores, best)
            sums += shares @ (expanded[:, :width] / totals[:, None])
            log_likelihood += float((best / _LOG2_E + np.log(totals)).sum())
        return sums, log_likelihood


def _all_shares(scores: Array, best: Array) -> tuple[Any, Array]:
    """Unnormalised posteriors, components by frames, and each frame's total. `scores` is overwritten."""
    scores -= best[:, None]
    np.exp2(scores.clip(_LOWEST_EXPONENT, _HIGHEST_EXPONENT, out=scores), out=scores)
    return scores.T, scores @ np.ones(scores.shape[1], np.float32)


def _likely_shares(scores: Array, best: Array) -> tuple[Any, Array]:
    """The same as a sparse matrix. In a large mixture, a frame has only a few components worth counting."""
    from scipy.sparse import csc_array

    if not np.isfinite(best).all():
        raise InputError("the features hold values that are not finite")
    kept = np.flatnonzero(scores >= (best + _PRUNED_EXPONENT)[:, None])
    frame, component = np.divmod(kept.astype(np.int32), np.int32(scores.shape[1]))
    shares = np.exp2(scores.ravel()[kept] - best[frame])
    starts = np.searchsorted(frame, np.arange(len(scores) + 1, dtype=np.int32)).astype(np.int32)
    return csc_array((shares, component, starts), shape=scores.shape[::-1]), np.add.reduceat(shares, starts[:-1])
