"""Gaussian mixtures with diagonal covariances: likelihoods and sufficient statistics.

Both are float32 matrix products on blocks of `[1, x, x * x]` that fit the cache. Frames are centred
on the mixture's mean first, so float32 is enough however far from zero they lie.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from isogloss.arrays import Array, blocks, row_by_row
from isogloss.devices import CPU, Device
from isogloss.errors import InputError

# Posteriors stay above the exponential of this, because subnormal numbers slow matrix products many times over.
LOWEST_EXPONENT = -41.0
_MOST_BY_PASSES = 64  # numpy finds a maximum a hundred times faster than it sorts
_PRUNED_SHARE = 1 / 2048  # of the frame's best component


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
        """Turns `[1, x, x * x]` into log-likelihoods."""
        means = self.means - self.centre
        columns = np.column_stack([self.constants(means), means / self.variances, -0.5 / self.variances])
        return np.ascontiguousarray(columns.T, np.float32)

    def scored_blocks(self, frames: Array, device: Device = CPU) -> Iterator[tuple[Any, Any, Any]]:
        """For each block: its expanded frames, every component's score, and each frame's best score."""
        if frames.shape[1] != self.dim:
            raise InputError(f"the features have {frames.shape[1]} dimensions and the model has {self.dim}")
        xp, coefficients, centre = device.xp, device.put(self._coefficients), device.put(self.centre)
        rows = max(1, min(len(frames), max(128, device.values_per_block // max(128, self.size))))
        all_expanded = xp.ones((rows, 1 + 2 * self.dim), dtype=xp.float32, device=device.place)
        for block in blocks(len(frames), rows):
            centred, expanded = device.put(frames[block]) - centre, all_expanded[: block.stop - block.start, :]
            expanded[:, 1 : 1 + self.dim] = centred
            expanded[:, 1 + self.dim :] = centred * centred
            scores = expanded @ coefficients
            yield expanded, scores, device.row_maxima(scores)

    def log_likelihoods(self, frames: Array) -> Array:
        parts = (best + np.log(all_shares(scores, best)[1]) for _, scores, best in self.scored_blocks(frames))
        return np.concatenate([np.zeros(0), *parts])

    @row_by_row()
    def moments(self, frames: Array, order: int, device: Device = CPU) -> tuple[Array, float]:
        """Posterior-weighted sums of `[1, x]` or `[1, x, x * x]` about `centre`, and the total log-likelihood."""
        # Pruning pays in a large mixture, and on frames as wide as an encoder's only in a larger one.
        width, pruned = 1 + order * self.dim, self.size >= (256 if self.dim <= 128 else 512)
        sums, log_likelihood = np.zeros((self.size, width)), 0.0
        for expanded, scores, best in self.scored_blocks(frames, device):
            sparse = pruned and device is CPU
            shares, totals = _likely_shares(scores, best) if sparse else all_shares(scores, best, device, pruned)
            sums += device.get(shares @ (expanded[:, :width] / totals[:, None]))
            log_likelihood += float((device.get(best) + np.log(device.get(totals))).sum(dtype=np.float64))
        return sums, log_likelihood


def all_shares(scores: Any, best: Any, device: Device = CPU, pruned: bool = False) -> tuple[Any, Any]:
    """Unnormalised posteriors, components by frames, and each frame's total. `scores` is overwritten."""
    scores -= best[:, None]
    shares = device.exponentials(scores, LOWEST_EXPONENT)
    if pruned:
        shares = device.xp.where(shares >= _PRUNED_SHARE, shares, device.xp.zeros_like(shares))
    return shares.T, shares @ device.xp.ones_like(shares[0, :])


def best_components(scores: Array, count: int) -> tuple[Array, Array]:
    """Each frame's highest scores and their components, best first. `scores` may be overwritten."""
    frame = np.arange(len(scores))
    if count > _MOST_BY_PASSES:
        components = np.argsort(-scores, axis=1, kind="stable")[:, :count]
        return scores[frame[:, None], components], components
    best, components = np.empty((len(scores), count), np.float32), np.empty((len(scores), count), np.intp)
    for rank in range(count):
        components[:, rank] = found = scores.argmax(axis=1)
        best[:, rank] = scores[frame, found]
        scores[frame, found] = -np.inf
    return best, components


def components_above(scores: Array, best: Array, lowest: Array) -> tuple[Array, Array, Array, Array]:
    """For each score that reaches its frame's `lowest`: its frame, its component, and its likelihood over the best's.

    The fourth array says where each frame's entries start, and where the last one's end.
    """
    if not np.isfinite(best).all():
        raise InputError("the features hold values that are not finite")
    kept = np.flatnonzero(scores >= lowest[:, None])
    frame = (kept // scores.shape[1]).astype(np.int32)
    starts = np.searchsorted(frame, np.arange(len(scores) + 1, dtype=np.int32)).astype(np.int32)
    shares = np.exp(scores.take(kept) - best.take(frame))
    return frame, kept.astype(np.int32) - frame * scores.shape[1], shares, starts


def _likely_shares(scores: Array, best: Array) -> tuple[Any, Array]:
    """`all_shares` as a sparse matrix. In a large mixture, a frame has only a few components worth counting."""
    from scipy.sparse import csc_array

    _, component, shares, starts = components_above(scores, best, best + math.log(_PRUNED_SHARE))
    return csc_array((shares, component, starts), shape=scores.shape[::-1]), np.add.reduceat(shares, starts[:-1])
