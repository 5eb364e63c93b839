"""Classes as MAP-adapted copies of a UBM, scored on the UBM's best components of each frame."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from isogloss.arrays import Array, blocks
from isogloss.gmm.class_gmms import mixture_scores
from isogloss.gmm.diagonal import DiagonalGmm, best_components

_FRAMES_IN_CACHE = 128


def adapted_shifts(ubm: DiagonalGmm, sums: Array, relevance: float) -> Array:
    """How far MAP moves each mean. `sums` are from `DiagonalGmm.moments`, with any number of axes before them."""
    counts = sums[..., :1]
    return ((sums[..., 1:] - counts * (ubm.means - ubm.centre)) / (counts + relevance + 1e-9)).astype(np.float32)


class Shortlist(NamedTuple):
    """A block of frames, with the UBM's best components for each."""

    rows: slice
    expanded: Array  # [1, x]
    scores: Array
    components: Array


@dataclass(frozen=True)
class AdaptedGmms:
    ubm: DiagonalGmm
    shifts: Array  # contexts by classes by Gaussians by dimensions

    @cached_property
    def _gains(self) -> Array:
        """Turns `[1, x]` into how much better an adapted component scores than the UBM's: a table a component."""
        ubm = self.ubm
        slopes = self.shifts / ubm.variances.astype(np.float32)
        constants = -np.vecdot(slopes, (ubm.means - ubm.centre).astype(np.float32) + self.shifts / 2)
        gains = np.concatenate([constants[..., None], slopes], axis=3)
        return np.ascontiguousarray(gains.transpose(0, 2, 1, 3)).reshape(-1, *gains.shape[1::2])

    def log_likelihood_ratios(self, shortlist: Shortlist, contexts: Array) -> Array:
        """Each class against the UBM, summed over the frames."""
        _, expanded, best, components = shortlist
        tables = self._gains[contexts[:, None] * self.ubm.size + components]
        gains = (tables.reshape(len(tables), -1, tables.shape[-1]) @ expanded[:, :, None]).reshape(tables.shape[:3])
        scores = np.ascontiguousarray((gains + best[:, :, None]).transpose(1, 2, 0))
        return mixture_scores(scores, 0).sum(axis=1, dtype=np.float64) - mixture_scores(best.T.copy(), 0).sum()


def shortlists(ubm: DiagonalGmm, frames: Array, count: int) -> list[Shortlist]:
    found, start = [], 0
    for expanded, scores, _ in ubm.scored_blocks(frames):
        best, components = best_components(scores, min(count, ubm.size))
        for rows in blocks(len(scores), _FRAMES_IN_CACHE):
            place = slice(start + rows.start, start + rows.stop)
            found.append(Shortlist(place, expanded[rows, : 1 + ubm.dim].copy(), best[rows], components[rows]))
        start += len(scores)
    return found
