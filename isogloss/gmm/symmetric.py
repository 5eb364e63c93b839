"""Many symmetric matrices at once, each held as one row, so that a weighted sum of them is a matrix product."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from isogloss.arrays import Array, blocks
from isogloss.devices import CPU, Device

_RIDGE = 1e-6  # for Gaussians that almost no frame chose
_MATRICES_AT_ONCE = 256


class Rows:
    """Whole matrices, through the array API. A precision is always given less its identity."""

    def __init__(self, device: Device, rank: int) -> None:
        self._device, self._xp, self.rank = device, device.xp, rank

    def _square(self, rows: Any) -> Any:
        return self._xp.reshape(rows, (-1, self.rank, self.rank))

    def _identity(self) -> Any:
        return self._device.put(np.eye(self.rank))

    def grams(self, parts: Any, reused: Any = None) -> Any:
        """P'P of each matrix P."""
        return self._xp.reshape(parts.mT @ parts, (parts.shape[0], -1))

    def means(self, precisions: Any, linear: Any, ranks: Sequence[int]) -> Array:
        """Ranks by rows by the full rank: each precision's top corner, solved for its linear term."""
        found, whole = np.zeros((len(ranks), *linear.shape), np.float32), self._square(precisions) + self._identity()
        for solved, rank in zip(found, (min(rank, self.rank) for rank in ranks), strict=True):
            solved[:, :rank] = self._device.get(self._xp.linalg.solve(whole[:, :rank, :rank], linear[:, :rank, None]))[
                ..., 0
            ]
        return found

    def posteriors(self, precisions: Any, linear: Any) -> tuple[Any, Any, float]:
        """E[w], E[ww'] and the sum of the log-likelihoods. The arguments may be overwritten."""
        xp, whole = self._xp, self._square(precisions) + self._identity()
        covariances = xp.linalg.inv(whole)
        means = covariances @ linear[..., None]
        likelihood = xp.sum(means[..., 0] * linear) / 2 - xp.sum(xp.log(xp.linalg.diagonal(xp.linalg.cholesky(whole))))
        return means[..., 0], xp.reshape(covariances + means * means.mT, precisions.shape), float(likelihood)

    def divide(self, parts: Any, rows: Any) -> None:
        """Multiplies each matrix of `parts`, in place, by the inverse of its row's. `rows` may be overwritten."""
        xp = self._xp
        for block in blocks(rows.shape[0], _MATRICES_AT_ONCE):
            whole = self._square(rows[block, :])
            ridge = _RIDGE * (xp.max(xp.linalg.diagonal(whole), axis=1) + 1)[:, None, None] * self._identity()
            parts[block, ...] = xp.linalg.solve(whole + ridge, parts[block, ...].mT).mT

    def lower_triangle(self, row: Array) -> Array:
        return np.tril(row.reshape(self.rank, self.rank))


class PackedRows(Rows):
    """The same in LAPACK's rectangular full packed form, which halves the memory and the products."""

    def __init__(self, rank: int) -> None:
        from scipy.linalg import lapack

        self._lapack, self.rank = lapack, rank
        self._diagonal = np.flatnonzero(lapack.strttf(np.eye(rank, dtype=np.float32), uplo="L")[0])

    def grams(self, parts: Array, reused: Array | None = None) -> Array:
        rows = np.empty((len(parts), self.rank * (self.rank + 1) // 2), np.float32) if reused is None else reused
        for row, part in zip(rows, parts, strict=True):
            self._lapack.ssfrk(self.rank, len(part), 1.0, part.T, 0.0, row, uplo="L", overwrite_c=True)
        return rows

    def means(self, precisions: Array, linear: Array, ranks: Sequence[int]) -> Array:
        """A top corner's Cholesky factor is the whole one's top corner, so all ranks cost about as much as one."""
        lapack, within_rank = self._lapack, np.arange(self.rank)[:, None] < np.array(ranks)
        found = np.empty((len(ranks), *linear.shape), np.float32)
        precisions[:, self._diagonal] += 1
        for row, packed in enumerate(precisions):
            factor, _ = lapack.spotrf(
                lapack.stfttr(self.rank, packed, uplo="L")[0], lower=True, overwrite_a=True, clean=False
            )
            halfway, _ = lapack.strtrs(factor, linear[row], lower=True)
            found[:, row] = lapack.strtrs(factor, halfway[:, None] * within_rank, lower=True, trans=1)[0].T
        return found

    def posteriors(self, precisions: Array, linear: Array) -> tuple[Array, Array, float]:
        lapack, rank, likelihood = self._lapack, self.rank, 0.0
        for packed, mean in zip(precisions, linear, strict=True):
            # In place, each row goes from the precision to its factor, its inverse, and E[ww'].
            packed[self._diagonal] += 1
            lapack.spftrf(rank, packed, uplo="L", overwrite_a=True)
            solved, _ = lapack.spftrs(rank, packed, mean[:, None], uplo="L")
            likelihood += float(mean @ solved[:, 0] / 2 - np.log(packed[self._diagonal]).sum())
            lapack.spftri(rank, packed, uplo="L", overwrite_a=True)
            lapack.ssfrk(rank, 1, 1.0, solved, 1.0, packed, uplo="L", overwrite_c=True)
            mean[:] = solved[:, 0]
        return linear, precisions, likelihood

    def divide(self, parts: Array, rows: Array) -> None:
        for packed, part in zip(rows, parts, strict=True):
            packed[self._diagonal] += _RIDGE * (packed[self._diagonal].max() + 1)
            self._lapack.spftrf(self.rank, packed, uplo="L", overwrite_a=True)
            self._lapack.spftrs(self.rank, packed, part.T, uplo="L", overwrite_b=True)

    def lower_triangle(self, row: Array) -> Array:
        return np.tril(self._lapack.dtfttr(self.rank, row, uplo="L")[0])


def rows_on(device: Device, rank: int) -> Rows:
    return PackedRows(rank) if device is CPU else Rows(device, rank)
