"""Linear prediction of many frames at once, and the first formant from it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from isogloss.arrays import Array, blocks
from isogloss.features.spectrum import Framing
from isogloss.io.audio import resample

_RATE, _ORDER, _WINDOW = 8000, 10, 240
_LOWEST_FORMANT, _WIDEST_FORMANT = 150, 700  # in Hz; other poles only shape the spectrum's tilt
_USUAL_FORMANT = (500, 100)


def autocorrelated(frames: Array, order: int) -> Array:
    """Lags by frames."""
    length = frames.shape[1]
    return np.array([np.vecdot(frames[:, lag:], frames[:, : length - lag]) for lag in range(order + 1)], float)


def predictors(autocorrelations: Array) -> tuple[Array, Array]:
    """Levinson's recursion on every column at once: the prediction-error filters, and their errors."""
    filters, errors = np.zeros_like(autocorrelations), autocorrelations[0].copy()
    filters[0] = 1
    for order in range(1, len(filters)):
        reflection = -(filters[:order] * autocorrelations[order:0:-1]).sum(axis=0) / errors
        filters[: order + 1] += reflection * filters[order::-1]
        errors *= 1 - reflection**2
    return filters, errors


def first_formants(samples: Array, framing: Framing, frames: Array) -> Array:
    """The frequency and bandwidth, in Hz, of the lowest narrow resonance in each of the given frames."""
    signal = np.pad(resample(samples, framing.rate, _RATE), _WINDOW)
    windows = sliding_window_view(signal[1:] - np.float32(0.95) * signal[:-1], _WINDOW)
    starts = (frames * framing.shift + framing.length // 2) * _RATE // framing.rate + _WINDOW // 2
    found = np.empty((len(frames), 2), np.float32)
    for block in blocks(len(frames), 2048):
        lagged = autocorrelated(windows[starts[block]] * np.hamming(_WINDOW).astype(np.float32), _ORDER)
        lagged[0] = 1.00001 * lagged[0] + 1e-3
        companions = np.tile(np.eye(_ORDER, k=-1), (lagged.shape[1], 1, 1))
        companions[:, 0] = -predictors(lagged)[0][1:].T
        poles = np.linalg.eigvals(companions)
        hertz, widths = np.angle(poles) * _RATE / (2 * np.pi), -np.log(abs(poles) + 1e-9) * _RATE / np.pi
        hertz[(hertz < _LOWEST_FORMANT) | (widths > _WIDEST_FORMANT)] = np.inf
        lowest = np.arange(len(poles)), hertz.argmin(axis=1)
        found[block] = np.where(
            np.isfinite(hertz[lowest]), [hertz[lowest], widths[lowest]], np.c_[list(_USUAL_FORMANT)]
        ).T
    return found
