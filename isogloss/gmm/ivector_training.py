"""Training the total-variability matrix T by EM, with a minimum-divergence step."""

import logging
from typing import Any

import numpy as np

from isogloss.arrays import Array
from isogloss.devices import CPU, current_device
from isogloss.errors import InputError
from isogloss.gmm.ivector import IvectorExtractor
from isogloss.gmm.statistics import Batches
from isogloss.gmm.symmetric import rows_on
from isogloss.parallel import progress

log = logging.getLogger(__name__)

STARTS = ("svd", "random")
_SVD_RELEVANCE = 16.0
_SVD_UTTERANCES = 2000  # bounds the one step that is quadratic in utterances


def _svd_start(statistics: Batches, rank: int, rng: np.random.Generator) -> Array:
    """The principal directions of some utterances' MAP offsets, found through their Gram matrix."""
    ubm, chosen = statistics.ubm, np.sort(rng.permutation(len(statistics))[: max(_SVD_UTTERANCES, 2 * rank)])
    counts = np.empty((len(chosen), ubm.size), np.float32)
    offsets, first = np.empty((*counts.shape, ubm.dim), np.float32), 0
    for batch in statistics.batches():
        rows = slice(*np.searchsorted(chosen, [first, first + len(batch)]))
        counts[rows], offsets[rows] = batch.counts[chosen[rows] - first], batch.offsets[chosen[rows] - first]
        first += len(batch)
    emphasis = np.sqrt(counts.mean(axis=0) + 1e-3)
    offsets *= (emphasis / (counts + _SVD_RELEVANCE))[:, :, None]
    flat = offsets.reshape(len(chosen), -1)
    _, directions = np.linalg.eigh((flat @ flat.T).astype(np.float64))
    loadings = CPU.product(flat.T, (directions[:, : -rank - 1 : -1] / np.sqrt(len(chosen))).astype(np.float32))
    loadings /= np.repeat(emphasis, ubm.dim)[:, None]
    return loadings


class Trainer:
    """Sums a batch of utterances at a time. It holds the large work arrays, so that each iteration reuses them."""

    def __init__(self, statistics: Batches, rank: int) -> None:
        self._statistics, self._device = statistics, current_device()
        self._rows = rows_on(self._device, rank)
        self._grams: Any = None
        self._second_moments: Any = None
        self.counts = sum(batch.counts.sum(axis=0, dtype=np.float64) for batch in statistics.batches())

    def step(self, loadings: Array) -> tuple[Array, float]:
        """New loadings, and how much the old ones raised the log-likelihood a frame over the UBM's."""
        device, rows, xp = self._device, self._rows, self._device.xp
        old, by_gaussian = device.put(loadings), (self._statistics.ubm.size, -1, rows.rank)
        self._grams = rows.grams(xp.reshape(old, by_gaussian), self._grams)
        if self._second_moments is None:
            self._second_moments = xp.empty_like(self._grams)
        self._second_moments[...] = 0
        new, total, likelihood = xp.zeros_like(old), np.zeros(self._grams.shape[1]), 0.0
        for batch in self._statistics.batches():
            counts, offsets = device.put(batch.counts), device.put(batch.flat_offsets)
            means, moments, gain = rows.posteriors(device.product(counts, self._grams), offsets @ old)
            device.product(counts.T, moments, add_to=self._second_moments)
            device.product(offsets.T, means, add_to=new)
            total += device.get(xp.sum(moments, axis=0))
            likelihood += gain
        parts = xp.reshape(new, by_gaussian)
        rows.divide(parts, self._second_moments)
        # Minimum divergence: rescale so that the training i-vectors have the prior's covariance.
        root = np.linalg.cholesky(rows.lower_triangle(total / len(self._statistics))).astype(np.float32)
        return device.get(device.product(xp.reshape(parts, old.shape), device.put(root))), likelihood / np.sum(
            self.counts
        )


def _by_importance(loadings: Array, counts: Array) -> Array:
    """The same model, rotated so that its first columns explain the most. Lower ranks can then be cut from it."""
    weighted = (
        loadings * np.repeat(np.sqrt(counts / counts.sum()).astype(np.float32), len(loadings) // len(counts))[:, None]
    )
    _, rotation = np.linalg.eigh((weighted.T @ weighted).astype(np.float64))
    return CPU.product(loadings, rotation[:, ::-1].astype(np.float32))


def train_extractor(statistics: Batches, rank: int, iterations: int, start: str, seed: int) -> IvectorExtractor:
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
    counts = np.asarray(trainer.counts)
    del trainer
    return IvectorExtractor(np.pad(_by_importance(loadings, counts), ((0, 0), (0, rank - used))), ubm.size)
