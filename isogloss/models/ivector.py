"""The total-variability model M = m + Tw, and i-vectors as the posterior mean of w.

Symmetric matrices are held in LAPACK's rectangular full packed form. An utterance's precision is a
weighted sum of the Gaussians' packed T'T, so all precisions are one matrix product of half the size.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from isogloss.arrays import Array, blocks
from isogloss.models.statistics import UTTERANCES_PER_BLOCK, Statistics
from isogloss.parallel import for_each

_COLUMNS_PER_TASK = 4096


def product(left: Array, right: Array, add_to: Array | None = None) -> Array:
    """`left @ right` on this job's threads, added to `add_to` if given, without a large temporary."""
    result = np.empty((len(left), right.shape[1]), np.float32) if add_to is None else add_to

    def tile(part: tuple[slice, slice]) -> None:
        rows, columns = part
        if add_to is None:
            np.matmul(left[rows], right[:, columns], out=result[rows, columns])
        else:
            result[rows, columns] += left[rows] @ right[:, columns]

    row_blocks = blocks(len(left), _COLUMNS_PER_TASK if len(left) > _COLUMNS_PER_TASK else len(left))
    for_each(tile, [(rows, columns) for rows in row_blocks for columns in blocks(right.shape[1], _COLUMNS_PER_TASK)])
    return result


def packed_identity(rank: int) -> Array:
    from scipy.linalg import lapack

    return lapack.strttf(np.eye(rank, dtype=np.float32), uplo="L")[0]


@dataclass(frozen=True)
class IvectorExtractor:
    loadings: Array  # T, (Gaussians x dimensions) by rank, in units of the UBM's deviations
    gaussians: int

    @property
    def rank(self) -> int:
        return self.loadings.shape[1]

    @cached_property
    def _used(self) -> Array:
        """The loadings without the zero columns that pad a rank above the number of training utterances."""
        used = int(np.flatnonzero(self.loadings.any(axis=0)).max(initial=0)) + 1
        return np.ascontiguousarray(self.loadings[:, :used])

    def truncated(self, rank: int) -> "IvectorExtractor":
        return IvectorExtractor(self.loadings[:, :rank], self.gaussians)

    def packed_products(self, out: Array | None = None) -> Array:
        """T'T of each Gaussian, packed."""
        from scipy.linalg import lapack

        rank = self._used.shape[1]
        products = np.empty((self.gaussians, rank * (rank + 1) // 2), np.float32) if out is None else out
        for row, part in zip(products, self._used.reshape(self.gaussians, -1, rank), strict=True):
            lapack.ssfrk(rank, len(part), 1.0, part.T, 0.0, row, uplo="L", overwrite_c=True)
        return products

    @cached_property
    def _products(self) -> Array:
        return self.packed_products()

    def extract(self, statistics: Statistics, ranks: Sequence[int]) -> list[Array]:
        """I-vectors under the first columns of T, for each rank.

        A lower rank's precision is the top corner of a higher one's, and so is its Cholesky factor.
        All ranks therefore cost about as much as the highest.
        """
        from scipy.linalg import lapack

        rank = self._used.shape[1]
        within_rank = np.arange(rank)[:, None] < np.array(ranks)
        ivectors = np.zeros((len(ranks), len(statistics), self.rank), np.float32)
        identity = packed_identity(rank)
        for block in blocks(len(statistics), UTTERANCES_PER_BLOCK):
            projected = statistics[block].flat_offsets @ self._used
            for row, packed in enumerate(product(statistics.counts[block], self._products)):
                precision, _ = lapack.stfttr(rank, packed + identity, uplo="L")
                factor, _ = lapack.spotrf(precision, lower=True, overwrite_a=True, clean=False)
                halfway, _ = lapack.strtrs(factor, projected[row], lower=True)
                solved, _ = lapack.strtrs(factor, halfway[:, None] * within_rank, lower=True, trans=1)
                ivectors[:, block.start + row, :rank] = solved.T
        return [vectors[:, :wanted] for vectors, wanted in zip(ivectors, ranks, strict=True)]
