"""Kaldi's `CM` matrices: a byte a value, on three straight lines between each column's quantiles.

Both directions are sums of clipped ramps on blocks that fit the cache, which is several times faster than kaldiio.
"""

import struct
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from isogloss.arrays import Array, blocks, row_by_row
from isogloss.errors import InputError

FEWEST_ROWS = 9  # Kaldi stores a shorter matrix at two bytes a value
_HEADER = struct.Struct("<ffii")
_QUANTILE_CODES = (0, 64, 192, 255)
_CODES_ON_LINE = np.diff(_QUANTILE_CODES)[:, None]
_TOP_LEVEL = 65535
_VALUES_IN_CACHE = 1 << 16


def _row_blocks(rows: int, columns: int) -> list[slice]:
    return blocks(rows, max(1, _VALUES_IN_CACHE // max(1, columns)))


def _quantiles(lowest: float, span: float, levels: Array) -> Array:
    return lowest + span / _TOP_LEVEL * levels.astype(np.float64, order="C")


def decompressed(read: Callable[[int], bytes]) -> Array:
    lowest, span, rows, columns = _HEADER.unpack(read(_HEADER.size))
    if min(rows, columns) < 0:
        raise InputError("it has a damaged header")
    levels = np.frombuffer(read(8 * columns), "<u2").reshape(columns, 4)
    codes = np.frombuffer(read(rows * columns), np.uint8).reshape(columns, rows).T
    matrix = np.empty((rows * bool(columns), columns), np.float32)
    with np.errstate(all="ignore"):
        quantiles = _quantiles(lowest, span, levels.T)
        slopes = (np.diff(quantiles, axis=0) / _CODES_ON_LINE).astype(np.float32)
        for block in _row_blocks(*matrix.shape):
            part = np.ascontiguousarray(codes[block])
            matrix[block] = quantiles[0]
            for slope, (low, high) in zip(slopes, pairwise(_QUANTILE_CODES), strict=True):
                ramp = (part.clip(np.uint8(low), np.uint8(high)) - np.uint8(low)).astype(np.float32)
                ramp *= slope
                matrix[block] += ramp
    return matrix


@row_by_row()
def compressed(matrix: Array) -> list[bytes | memoryview]:
    """The parts that follow the token."""
    rows, columns = matrix.shape
    by_column = np.empty((columns, rows), np.float32)
    for block in _row_blocks(rows, columns):
        by_column[:, block] = matrix[block].T
    groups, ranks = _row_blocks(columns, rows), [0, rows // 4, 3 * (rows // 4), rows - 1]
    found = np.concatenate([np.sort(by_column[group])[:, ranks] for group in groups]).T
    lowest = float(found[0].min())
    span = float(found[-1].max() - lowest) or float(np.float32(1 + abs(lowest)))
    if not np.isfinite(span):
        raise InputError("values that are not finite cannot be compressed")
    # Each level must be above the one before it, or a line would have no slope.
    steps = np.arange(4)[:, None]
    levels = ((found - lowest) / span * _TOP_LEVEL + 0.499).astype(int) - steps
    levels = np.minimum(np.maximum.accumulate(levels), _TOP_LEVEL - 3) + steps
    quantiles = _quantiles(lowest, span, levels)
    slopes = (_CODES_ON_LINE / np.diff(quantiles, axis=0)).astype(np.float32)[:, :, None]
    starts, codes = quantiles.astype(np.float32)[:-1, :, None], np.empty((columns, rows), np.uint8)
    for group in groups:
        for block in blocks(rows, _VALUES_IN_CACHE):
            total = np.float32(0.5)
            for start, slope, (most,) in zip(starts, slopes, _CODES_ON_LINE.astype(np.float32), strict=True):
                ramp = by_column[group, block] - start[group]
                ramp *= slope[group]
                total = np.add(ramp.clip(np.float32(0), most, out=ramp), total, out=ramp)
            codes[group, block] = total
    return [_HEADER.pack(lowest, span, rows, columns), levels.T.astype("<u2").tobytes(), codes.data]
