"""Features that look along time: deltas, shifted deltas and DCT trajectories.

Frames beyond either end repeat the end frame, as in Kaldi.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from isogloss.arrays import Array
from isogloss.features.mfcc import dct_matrix


def _extended(features: Array, before: int, after: int) -> Array:
    return features.take(np.arange(-before, len(features) + after), axis=0, mode="clip")


def _filtered(features: Array, taps: Array) -> Array:
    """Every column through every filter (a column of `taps`): frames by filters by columns."""
    before = len(taps) // 2
    windows = sliding_window_view(_extended(features, before, len(taps) - 1 - before), len(taps), axis=0)
    return taps.T.astype(features.dtype) @ windows.transpose(0, 2, 1)


def _slope(window: int) -> Array:
    offsets = np.arange(-window, window + 1)
    return offsets / (offsets**2).sum()


def with_deltas(features: Array, order: int = 2, window: int = 2) -> Array:
    """The features, then their regression slopes up to `order`."""
    filters = [np.ones(1)]
    for _ in range(order):
        filters.append(np.convolve(filters[-1], _slope(window)))
    taps = np.column_stack([np.pad(taps, (len(filters[-1]) - len(taps)) // 2) for taps in filters])
    return _filtered(features, taps).reshape(len(features), -1)


def shifted_deltas(features: Array, window: int = 1, shift: int = 3, count: int = 7) -> Array:
    """Slopes at `count` places, `shift` frames apart. With a window of 1, a slope is half a plain difference."""
    reach = shift * (count - 1)
    extended = _extended(features, window, reach + window)
    length = len(features) + reach
    slopes = np.zeros((length, features.shape[1]), features.dtype)
    for offset, weight in enumerate(_slope(window).tolist()):
        slopes += weight * extended[offset : offset + length]
    return np.hstack([slopes[block * shift :][: len(features)] for block in range(count)])


def trajectories(features: Array, frames: int, terms: int) -> Array:
    """The first DCT terms of each column's path over the surrounding frames."""
    return _filtered(features, dct_matrix(frames, terms)).reshape(len(features), -1)
