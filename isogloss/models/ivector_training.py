"""Training the total-variability matrix T by EM, with a minimum-divergence step."""

import logging

import numpy as np

from isogloss.arrays import Array, blocks
from isogloss.errors import InputError
from isogloss.models.ivector import IvectorExtractor, packed_identity, product
from isogloss.models.statistics import UTTERANCES_PER_BLOCK, Statistics
from isogloss.parallel import progress

log = logging.getLogger(__name__)

STARTS = ("svd", "random")
_SVD_RELEVANCE = 16.0
_SVD_UTTERANCES = 2000  # bounds the one step that is quadratic in utterances


def _svd_start(statistics: Statistics, rank: int, rng: np.random.Generator) -> Array:
    """The principal directions of the utterances' MAP offsets, found through their Gram matrix."""
    chosen = np.sort(rng.permutation(len(statistics))[: max(_SVD_UTTERANCES, 2 * rank)])
    counts = statistics.counts[chosen]
    emphasis = np.sqrt(counts.mean(axis=0) + 1e-3)
    offsets = statistics.offsets[chosen]
    offsets *= (emphasis / (counts + _SVD_RELEVANCE))[:, :, None]
    flat = offsets.reshape(len(chosen), -1)
    _, directions = np.linalg.eigh((flat @ flat.T).astype(np.float64))
    loadings = product(flat.T, (directions[:, : -rank - 1 : -1] / np.sqrt(len(chosen))).astype(np.float32))
    loadings /= np.repeat(emphasis, statistics.ubm.dim)[:, None]
    return loadings


class Trainer:
    """Holds the large work arrays, so that each iteration reuses the last one's memory."""

    def __init__(self, statistics: Statistics, rank: int) -> None:
        self._statistics = statistics
        self._products = np.empty((statistics.ubm.size, rank * (rank + 1) // 2), np.float32)
        self._second_moments = np.empty_like(self._products)

    def _expect(self, loadings: Array) -> tuple[Array, Array, float]:
        """Fills the Gaussians' weighted sums of E[ww']. Returns each E[w], the sum of E[ww'], and the likelihood."""
        from scipy.linalg import lapack

        statistics, rank = self._statistics, loadings.shape[1]
        IvectorExtractor(loadings, statistics.ubm.size).packed_products(out=self._products)
        diagonal = np.flatnonzero(packed_identity(rank))
        means = statistics.flat_offsets @ loadings
        total, likelihood = np.zeros(self._products.shape[1]), 0.0
        self._second_moments[:] = 0
        for block in blocks(len(statistics), UTTERANCES_PER_BLOCK):
            moments = product(statistics.counts[block], self._products)
            for packed, mean in zip(moments, means[block], strict=True):
                # In place, each row goes from the precision to its factor, its inverse, and E[ww'].
                packed[diagonal] += 1
                lapack.spftrf(rank, packed, uplo="L", overwrite_a=True)
                solved, _ = lapack.spftrs(rank, packed, mean[:, None], uplo="L")
                likelihood += float(mean @ solved[:, 0] / 2 - np.log(packed[diagonal]).sum())
                lapack.spftri(rank, packed, uplo="L", overwrite_a=True)
                lapack.ssfrk(rank, 1, 1.0, solved, 1.0, packed, uplo="L", overwrite_c=True)
                mean[:] = solved[:, 0]
            product(statistics.counts[block].T, moments, add_to=self._second_moments)
            total += moments.sum(axis=0)
        return means, lapack.dtfttr(rank, total, uplo="L")[0], likelihood

    def step(self, loadings: Array) -> tuple[Array, float]:
        """New loadings, and how much the old ones raised the log-likelihood a frame over the UBM's."""
        from scipy.linalg import blas, lapack

        statistics, rank = self._statistics, loadings.shape[1]
        means, total, likelihood = self._expect(loadings)
        updated = product(statistics.flat_offsets.T, means)
        diagonal = np.flatnonzero(packed_identity(rank))
        for packed, part in zip(self._second_moments, updated.reshape(statistics.ubm.size, -1, rank), strict=True):
            packed[diagonal] += 1e-6 * packed[diagonal].max() + 1e-6  # for Gaussians that almost no frame chose
            lapack.spftrf(rank, packed, uplo="L", overwrite_a=True)
            lapack.spftrs(rank, packed, part.T, uplo="L", overwrite_b=True)
        # Minimum divergence: rescale so that the training i-vectors have the prior's covariance.
        root, _ = lapack.dpotrf(total / len(statistics), lower=True)
        updated = blas.strmm(1.0, root, updated.T, lower=True, trans_a=True, overwrite_b=True).T
        return updated, likelihood / float(statistics.counts.sum(dtype=np.float64))


def _by_importance(loadings: Array, statistics: Statistics) -> Array:
    """The same model, rotated so that its first columns explain the most. Lower ranks can then be cut from it."""
    weighted = loadings * np.repeat(np.sqrt(statistics.counts.mean(axis=0)), statistics.ubm.dim)[:, None]
    _, rotation = np.linalg.eigh((weighted.T @ weighted).astype(np.float64))
    return product(loadings, rotation[:, ::-1].astype(np.float32))


def train_extractor(statistics: Statistics, rank: int, iterations: int, start: str, seed: int) -> IvectorExtractor:
    if not len(statistics):
        raise InputError("there are no utterances with speech to train the extractor on")
    ubm, rng = statistics.ubm, np.random.default_rng(seed)
    used = min(rank, len(statistics), ubm.size * ubm.dim)
    if used < rank:
        log.info(
            "%d utterances support rank %d at most: the other %d dimensions are zero",
            len(statistics),
            used,
            rank - used,
        )
    if start == "svd":
        loadings = _svd_start(statistics, used, rng)
    else:
        loadings = rng.standard_normal((ubm.size * ubm.dim, used), np.float32) * np.float32(0.1 / np.sqrt(used))
    # Repeated utterances leave directions with no variance; EM can move a column only if it is not zero.
    loadings[0, ~loadings.any(axis=0)] = 1e-6
    trainer = Trainer(statistics, used)
    for iteration in progress(range(iterations), f"EM, rank {rank}"):
        loadings, gain = trainer.step(loadings)
        log.info("rank %d, iteration %d: log-likelihood %.4f a frame above the UBM's", rank, iteration + 1, gain)
    del trainer
    return IvectorExtractor(np.pad(_by_importance(loadings, statistics), ((0, 0), (0, rank - used))), ubm.size)
