"""Perceptual linear prediction (Hermansky, 1990), equal to Kaldi's."""

from functools import cache

import numpy as np

from isogloss.arrays import Array
from isogloss.features.lpc import predictors
from isogloss.features.mfcc import lifter_weights, mel_edges, to_hertz


@cache
def _weights(filters: int, low: float, high: float, order: int) -> tuple[Array, Array]:
    """Each band's equal-loudness weight, and the inverse cosine transform that gives autocorrelations."""
    squares = to_hertz(mel_edges(filters, low, high)[1:-1]) ** 2
    equal_loudness = (squares / (squares + 1.6e5)) ** 2 * (squares + 1.44e6) / (squares + 9.61e6)
    cosines = np.cos(np.pi / (filters + 1) * np.outer(np.arange(order + 1), np.arange(filters + 2))) / (filters + 1)
    cosines[:, [1, -2]] += cosines[:, [0, -1]] / 2  # the end bands stand for 0 Hz and half the rate too
    return equal_loudness.astype(np.float32), cosines[:, 1:-1].copy()


def plp(
    mel: Array, low: float, high: float, ceps: int = 13, order: int = 12, power: float = 0.33333, lifter: float = 22.0
) -> Array:
    """Cepstra of an all-pole fit to the loudness in each mel band. The zeroth is the log of the prediction error."""
    equal_loudness, cosines = _weights(mel.shape[1], low, high, order)
    # numpy's power is scalar on most processors, and these two are not.
    loudness = np.exp(np.float32(power) * np.log(np.maximum(mel * equal_loudness, np.float32(1e-30))))
    poles, errors = predictors(cosines @ loudness.T)
    cepstra = np.empty((ceps, len(mel)))
    cepstra[0] = np.log(errors)
    for term in range(1, ceps):
        earlier = np.arange(1, term) / term @ (cepstra[1:term] * poles[term - 1 : 0 : -1])
        cepstra[term] = -poles[term] - earlier
    return (cepstra.T * lifter_weights(ceps, lifter)).astype(np.float32, order="C")
