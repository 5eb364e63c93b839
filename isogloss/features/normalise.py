"""Removing the channel from features: by mean, by mean and variance, or by feature warping."""

import numpy as np

from isogloss.arrays import Array, blocks

_SMALLEST_VARIANCE = 1e-10
_RUN = 16
_ROWS_PER_SUM = 4096


def _means(values: Array) -> Array:
    """Of the columns. A product adds whole rows at once, and the blocks bound its rounding."""
    parts = (values[block] for block in blocks(len(values), _ROWS_PER_SUM))
    total = sum((np.ones(len(part), part.dtype) @ part).astype(np.float64) for part in parts)
    return np.asarray(total / len(values), values.dtype)


def normalised(features: Array, reference: Array, variance: bool) -> Array:
    """Features less the mean of the `reference` frames, and over their deviation if `variance`."""
    # About one of the frames, so that a column that never changes comes out as zeros, and not as rounding.
    offsets = reference - reference[0]
    shift = _means(offsets)
    centred = features - (reference[0] + shift)
    if variance:
        offsets -= shift
        centred /= np.sqrt(np.maximum(_means(np.square(offsets, out=offsets)), _SMALLEST_VARIANCE))
    return centred


def _running_totals(values: Array) -> Array:
    """Row n is the float64 sum of the first n rows. Whole rows are added at once, which `cumsum` does not do."""
    runs = len(values) // _RUN + 1
    totals = np.zeros((runs, _RUN, values.shape[1]))
    totals.reshape(-1, values.shape[1])[1 : len(values) + 1] = values
    for row in range(1, _RUN):
        totals[:, row] += totals[:, row - 1]
    totals[1:] += np.cumsum(totals[:-1, -1:], axis=0)
    return totals.reshape(-1, values.shape[1])


def sliding_normalised(features: Array, window: int, min_window: int, centre: bool, variance: bool) -> Array:
    """Normalisation over a sliding window, placed as in Kaldi's `apply-cmvn-sliding`."""
    count = len(features)
    if count <= (window if centre else min(window, min_window)):  # every frame's window is the whole
        return normalised(features, features, variance)
    frame = np.arange(count)
    if centre:
        start = np.maximum(frame - window // 2, 0)
        end = start + window
    else:
        start, end = np.maximum(frame - window, 0), np.maximum(frame + 1, min_window)
    start, end = np.maximum(start - np.maximum(end - count, 0), 0), np.minimum(end, count)

    sizes = (end - start).astype(np.float32)[:, None]

    def window_means(values: Array) -> Array:
        totals = _running_totals(values)
        return (totals.take(end, axis=0) - totals.take(start, axis=0)).astype(np.float32) / sizes

    if not variance:
        return features - window_means(features)
    centred = normalised(features, features, variance=False)
    means = window_means(centred)
    return (centred - means) / np.sqrt(np.maximum(window_means(centred**2) - means**2, _SMALLEST_VARIANCE))


def warped(features: Array, window: int) -> Array:
    """Each value as the standard normal quantile of its rank among the frames within half a window.

    Equal values share their mean rank, and the window shrinks at the ends.
    """
    from scipy.special import ndtri

    features = np.ascontiguousarray(features)
    count, reach = len(features), window // 2
    # Smaller neighbours less larger ones. One comparison serves both frames of a pair.
    balance = np.zeros(features.shape, np.int16 if reach < 1 << 14 else np.int32)
    for distance in range(1, min(reach + 1, count)):
        early, late = features[:-distance], features[distance:]
        sign = (early > late).view(np.int8) - (early < late).view(np.int8)
        balance[:-distance] += sign
        balance[distance:] -= sign
    frame = np.arange(count)
    sizes = np.minimum(frame, reach) + np.minimum(count - 1 - frame, reach) + 1
    return ndtri(0.5 + balance / (2 * sizes[:, None])).astype(np.float32)
