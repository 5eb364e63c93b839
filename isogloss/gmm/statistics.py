"""Baum-Welch statistics: all that i-vectors and supervectors need to know of an utterance."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Protocol, TypeVar

import numpy as np

from isogloss.arrays import Array, blocks
from isogloss.devices import current_device
from isogloss.errors import InputError
from isogloss.gmm.diagonal import DiagonalGmm
from isogloss.parallel import ordered_map, progress

Key = TypeVar("Key")
Summed = Callable[[Any], Array]  # an utterance's posterior-weighted sums of `[1, x]`, about the UBM's centre

UTTERANCES_PER_BLOCK = 320


@dataclass(frozen=True)
class Statistics:
    """Utterances' statistics, centred on the UBM's means and divided by its deviations."""

    ubm: DiagonalGmm
    counts: Array  # utterances by Gaussians
    offsets: Array  # utterances by Gaussians by dimensions

    @classmethod
    def collect(cls, ubm: DiagonalGmm, utterances: Iterable[Any], summed: Summed | None = None) -> "Statistics":
        """From each utterance's frames, or from whatever `summed` takes."""
        means, deviations, device = ubm.means - ubm.centre, np.sqrt(ubm.variances), current_device()

        def of_one(utterance: Any) -> tuple[Array, Array]:
            sums = summed(utterance) if summed else ubm.moments(utterance, 1, device)[0]
            sums[sums[:, 0] < 1e-9] = 0  # only the floor on posteriors, and it would breed subnormal numbers
            if not np.isfinite(sums[:, 0]).all():
                raise InputError("the features hold values that are not finite")
            return sums[:, 0], (sums[:, 1:] - sums[:, :1] * means) / deviations

        # A bytearray grows in place, where stacking a list would need the memory twice.
        counts, offsets = bytearray(), bytearray()
        for count, offset in progress(ordered_map(of_one, utterances), "statistics"):
            counts += count.astype(np.float32).data
            offsets += offset.astype(np.float32, order="C").data
        return cls(
            ubm,
            np.frombuffer(counts, np.float32).reshape(-1, ubm.size),
            np.frombuffer(offsets, np.float32).reshape(-1, ubm.size, ubm.dim),
        )

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, rows: slice) -> "Statistics":
        return Statistics(self.ubm, self.counts[rows], self.offsets[rows])

    def batches(self) -> Iterator["Statistics"]:
        return (self[rows] for rows in blocks(len(self), UTTERANCES_PER_BLOCK))

    @property
    def flat_offsets(self) -> Array:
        return self.offsets.reshape(len(self), -1)

    def novelty(self) -> Array:
        """How unlike the training speech each utterance's mix of sounds is: a squared Hellinger distance.

        It is small for a long reading of the training text, and large for other words or a short clip.
        """
        shares = self.counts / self.counts.sum(axis=1, keepdims=True)
        return np.maximum(1 - np.sqrt(shares) @ np.sqrt(self.ubm.weights), 1e-6)


class Batches(Protocol):
    """A corpus's statistics, in memory or not, that can be gone through any number of times."""

    @property
    def ubm(self) -> DiagonalGmm: ...

    def __len__(self) -> int: ...

    def batches(self) -> Iterator[Statistics]: ...


def in_batches(
    ubm: DiagonalGmm, utterances: Iterable[tuple[Key, Any]], summed: Summed | None = None
) -> Iterator[tuple[list[Key], Statistics]]:
    """Keys and statistics a batch at a time, so that applying a model needs the same memory for any corpus."""
    remaining = iter(utterances)
    keys: list[Key] = []

    def next_batch() -> Iterator[Array]:
        for key, frames in islice(remaining, UTTERANCES_PER_BLOCK):
            keys.append(key)
            yield frames

    while len(statistics := Statistics.collect(ubm, next_batch(), summed)):
        yield keys, statistics
        keys = []
