"""Supervectors: how far MAP adaptation to an utterance moves each of the UBM's means."""

import numpy as np

from isogloss.arrays import Array
from isogloss.gmm.statistics import Statistics


def supervectors(statistics: Statistics, relevance: float, weight_power: float, pooled: bool = False) -> Array:
    """The moves in units of the UBM's deviations, each times its Gaussian's weight to `weight_power`.

    With a power of 0.5, the distance between two supervectors bounds the divergence between their GMMs.
    With `pooled`, all Gaussians share one unit a dimension, so a narrow Gaussian counts for no more than a wide one.
    """
    ubm = statistics.ubm
    scale = (ubm.weights**weight_power).astype(np.float32) / (statistics.counts + np.float32(relevance + 1e-9))
    moves = statistics.offsets * scale[:, :, None]
    if pooled:
        moves *= np.sqrt(ubm.variances / ubm.variances.mean(axis=0)).astype(np.float32)
    return moves.reshape(len(statistics), -1)
