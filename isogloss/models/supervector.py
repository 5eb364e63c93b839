"""Supervectors: how far MAP adaptation to an utterance moves each of the UBM's means."""

import numpy as np

from isogloss.arrays import Array
from isogloss.models.statistics import Statistics


def supervectors(statistics: Statistics, relevance: float, weight_power: float) -> Array:
    """The moves in units of the UBM's deviations, each times its Gaussian's weight to `weight_power`.

    With a power of 0.5, the distance between two supervectors bounds the divergence between their GMMs.
    """
    scale = (statistics.ubm.weights**weight_power).astype(np.float32) / (
        statistics.counts + np.float32(relevance + 1e-9)
    )
    return (statistics.offsets * scale[:, :, None]).reshape(len(statistics), -1)
