"""The total-variability model M = m + Tw, and i-vectors as the posterior mean of w.

An utterance's precision is a weighted sum of the Gaussians' T'T, so all precisions are one matrix product.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from isogloss.arrays import Array
from isogloss.devices import current_device
from isogloss.gmm.statistics import Statistics
from isogloss.gmm.symmetric import rows_on


@dataclass(frozen=True)
class IvectorExtractor:
    loadings: Array  # T, (Gaussians x dimensions) by rank, whitened by the extractor's covariances
    gaussians: int
    # Kaldi's extractors have means and full covariances of their own, so the UBM's statistics need converting:
    # the linear term is then `offsets @ of_offsets + counts @ of_counts`, in place of `offsets @ loadings`.
    of_offsets: Array | None = None
    of_counts: Array | None = None

    @property
    def rank(self) -> int:
        return self.loadings.shape[1]

    def truncated(self, rank: int) -> "IvectorExtractor":
        return IvectorExtractor(self.loadings[:, :rank], self.gaussians)

    @cached_property
    def _prepared(self) -> tuple[Any, Any]:
        """T'T, and what multiplies the offsets. Neither has the zero columns that pad a rank beyond the corpus's."""
        device, used = current_device(), int(np.flatnonzero(self.loadings.any(axis=0)).max(initial=0)) + 1
        loadings = device.put(np.ascontiguousarray(self.loadings[:, :used]))
        grams = rows_on(device, used).grams(device.xp.reshape(loadings, (self.gaussians, -1, used)))
        return grams, loadings if self.of_offsets is None else device.put(self.of_offsets[:, :used])

    def extract(self, statistics: Statistics, ranks: Sequence[int]) -> list[Array]:
        """I-vectors under the first columns of T, for each rank."""
        device, (grams, of_offsets) = current_device(), self._prepared
        used, found = of_offsets.shape[1], []
        for batch in statistics.batches():
            counts, linear = device.put(batch.counts), device.put(batch.flat_offsets) @ of_offsets
            if self.of_counts is not None:
                linear += counts @ device.put(self.of_counts[:, :used])
            found.append(rows_on(device, used).means(device.product(counts, grams), linear, ranks))
        ivectors = np.pad(np.concatenate(found, axis=1), ((0, 0), (0, 0), (0, self.rank - used)))
        return [vectors[:, :wanted] for vectors, wanted in zip(ivectors, ranks, strict=True)]

    def keyed(self, batches: Iterable[tuple[list[str], Statistics]]) -> Iterator[tuple[str, Array]]:
        for keys, statistics in batches:
            yield from zip(keys, self.extract(statistics, [self.rank])[0], strict=True)
