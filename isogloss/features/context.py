"""Features that look along time: deltas, shifted deltas and DCT trajectories.

Frames beyond either end repeat the end frame, as in Kaldi.
"""

from functools import cache

import numpy as np

from isogloss.arrays import Array
from isogloss.features.mfcc import dct_matrix

_FRAMES_PER_PRODUCT = 8


def _extended(features: Array, before: int, after: int) -> Array:
    return features.take(np.arange(-before, len(features) + after), axis=0, mode="clip")


def _banded(taps: Array) -> Array:
    """Filters (columns of `taps`) as one matrix for a run of frames, since a product for each frame is all overhead."""
    last = _FRAMES_PER_PRODUCT - 1
    return np.vstack([np.pad(taps.T, ((0, 0), (row, last - row))) for row in range(last + 1)]).astype(np.float32)


def _filtered(features: Array, band: Array) -> Array:
    """Every column through every filter. A frame's row has the first filter's outputs, then the second's."""
    runs, reach = -(-len(features) // _FRAMES_PER_PRODUCT), band.shape[1] - _FRAMES_PER_PRODUCT
    before, columns = (reach + 1) // 2, features.shape[1]
    extended = _extended(features, before, runs * _FRAMES_PER_PRODUCT - len(features) + reach - before)
    strides = _FRAMES_PER_PRODUCT * extended.strides[0], *extended.strides
    windows = np.ndarray((runs, band.shape[1], columns), extended.dtype, extended, strides=strides)
    return (band @ windows).reshape(runs * _FRAMES_PER_PRODUCT, -1)[: len(features)]


@cache
def _delta_band(order: int, window: int) -> Array:
    offsets, filters = np.arange(-window, window + 1), [np.ones(1)]
    for _ in range(order):
        filters.append(np.convolve(filters[-1], offsets / (offsets**2).sum()))
    return _banded(np.column_stack([np.pad(taps, (len(filters[-1]) - len(taps)) // 2) for taps in filters]))


@cache
def _dct_band(frames: int, terms: int) -> Array:
    return _banded(dct_matrix(frames, terms))


def with_deltas(features: Array, order: int = 2, window: int = 2) -> Array:
    """The features, then their regression slopes up to `order`."""
    return _filtered(features, _delta_band(order, window))


def with_shifted_deltas(features: Array, window: int = 1, shift: int = 3, count: int = 7) -> Array:
    """The features, then slopes at `count` places, `shift` frames apart. A window of 1 gives half a difference."""
    both = with_deltas(_extended(features, 0, shift * (count - 1)), 1, window).reshape(-1, features.shape[1])
    places = np.arange(0, 2 * len(features), 2)[:, None] + [0, *range(1, 2 * shift * count, 2 * shift)]
    return both.take(places, axis=0, mode="clip").reshape(len(features), -1)


def shifted_deltas(features: Array, window: int = 1, shift: int = 3, count: int = 7) -> Array:
    return with_shifted_deltas(features, window, shift, count)[:, features.shape[1] :]


def trajectories(features: Array, frames: int, terms: int) -> Array:
    """The first DCT terms of each column's path over the surrounding frames."""
    return _filtered(features, _dct_band(frames, terms))
