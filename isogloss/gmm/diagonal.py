"""Gaussian mixtures with diagonal covariances: likelihoods and sufficient statistics.

Both are float32 matrix products on blocks of `[1, x, x * x]` that fit the cache. Frames are centred
on the mixture's mean first, so float32 is enough however far from zero they lie.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from isogloss.arrays import Array, blocks, row_by_row
from isogloss.devices import CPU, Device
from isogloss.errors import InputError

# Posteriors stay above the exponential of this, because subnormal numbers slow matrix products many times over.
LOWEST_EXPONENT = -41.0
_MOST_BY_PASSES = 64  # numpy finds a maximum a hundred times faster than it sorts
_PRUNED_SHARE = 1 / 2048  # of the frame's best component
_FRAMES_PER_RUN = 2048


class Likely(NamedTuple):
    """Some frames, and their likely components, listed frame after frame."""

    expanded: Array
    best: Array  # each frame's best score
    starts: Array  # where each frame's entries start, and where the last one's end
    owners: Array  # each entry's frame
    components: Array
    shares: Array  # each entry's likelihood over its frame's best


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

    def _expanded(self, frames: Array, device: Device = CPU) -> Any:
        if frames.shape[1] != self.dim:
            raise InputError(f"the features have {frames.shape[1]} dimensions and the model has {self.dim}")
        xp, centred = device.xp, device.put(frames) - device.put(self.centre)
        expanded = xp.empty((len(frames), 1 + 2 * self.dim), dtype=xp.float32, device=device.place)
        expanded[:, 0], expanded[:, 1 : 1 + self.dim], expanded[:, 1 + self.dim :] = 1, centred, centred * centred
        return expanded

    def _row_blocks(self, frames: int, device: Device = CPU) -> list[slice]:
        return blocks(frames, max(128, device.values_per_block // max(128, self.size)))

    def scored_blocks(self, frames: Array, device: Device = CPU) -> Iterator[tuple[Any, Any, Any]]:
        """For each block: its expanded frames, every component's score, and each frame's best score."""
        coefficients = device.put(self._coefficients)
        for block in self._row_blocks(len(frames), device):
            scores = (expanded := self._expanded(frames[block], device)) @ coefficients
            yield expanded, scores, device.row_maxima(scores)

    def likely_components(self, frames: Array, lowest: Callable[[Array, Array], Array]) -> Iterator[Likely]:
        """Those whose scores reach a frame's `lowest`, which is given a block's scores and each frame's best.

        Only the scores must fit the cache, so all else is done for several blocks at once.
        """
        for run in blocks(len(frames), _FRAMES_PER_RUN):
            expanded, parts = self._expanded(frames[run]), []
            for block in self._row_blocks(len(expanded)):
                best = CPU.row_maxima(scores := expanded[block] @ self._coefficients)
                kept = np.flatnonzero(scores >= lowest(scores, best)[:, None])
                parts.append((best, kept.astype(np.int32) + block.start * self.size, scores.take(kept)))
            best, kept, scores = map(np.concatenate, zip(*parts, strict=True))
            if not np.isfinite(best).all():
                raise InputError("the features hold values that are not finite")
            starts = np.searchsorted(kept, np.arange(len(best) + 1, dtype=np.int32) * self.size).astype(np.int32)
            owners = kept // self.size
            yield Likely(expanded, best, starts, owners, kept - owners * self.size, np.exp(scores - best.take(owners)))

    def log_likelihoods(self, frames: Array) -> Array:
        parts = (best + np.log(all_shares(scores, best)[1]) for _, scores, best in self.scored_blocks(frames))
        return np.concatenate([np.zeros(0), *parts])

    def _sparse_shares(self, frames: Array) -> Iterator[tuple[Array, Array, Any, Array]]:
        """In a large mixture, a frame has only a few components worth counting."""
        from scipy.sparse import csc_array

        for run in self.likely_components(frames, lambda _, best: best + math.log(_PRUNED_SHARE)):
            shares = csc_array((run.shares, run.components, run.starts), shape=(self.size, len(run.best)))
            yield run.expanded, run.best, shares, np.add.reduceat(run.shares, run.starts[:-1])

    @row_by_row()
    def moments(self, frames: Array, order: int, device: Device = CPU) -> tuple[Array, float]:
        """Posterior-weighted sums of `[1, x]` or `[1, x, x * x]` about `centre`, and the total log-likelihood."""
        # Pruning pays in a large mixture, and on frames as wide as an encoder's only in a larger one.
        width, pruned = 1 + order * self.dim, self.size >= (256 if self.dim <= 128 else 512)
        sums, log_likelihood = np.zeros((self.size, width)), 0.0
        dense = (
            (expanded, best, *all_shares(scores, best, device, pruned))
            for expanded, scores, best in self.scored_blocks(frames, device)
        )
        for expanded, best, shares, totals in self._sparse_shares(frames) if pruned and device is CPU else dense:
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
