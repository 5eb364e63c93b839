"""A small convolutional network that gives each frame's log-odds of speech, from a second of sound on either side."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from isogloss.arrays import Array, blocks
from isogloss.backends.affine import transformed
from isogloss.features.mfcc import mel_bank
from isogloss.features.spectrum import Framing
from isogloss.installation import PACKAGE

FILTERS = 56
STRIDE = 2  # frames for each step of the network
FIRST_FRAMES = 4  # that the first layer reads at each step
DILATIONS = (1, 2, 4, 8, 16, 1)  # of the residual layers, each of which reads three steps
WEIGHTS = PACKAGE / "speech" / "detector" / "layers.npz"
_BAND = (100, 3700)  # every channel has it
_PEAK_BLOCK = 16  # frames
_PEAK_REACH = 3  # blocks on either side
_FRAMES_AT_ONCE = 4096
_CONTEXT = 160  # frames; more than the peak and the layers reach together, and whole blocks


@cache
def filter_bank(framing: Framing) -> Array:
    """Mel filters that undo the pre-emphasis, whose slope depends on the rate."""
    if framing.rate < 2 * _BAND[1]:  # the filters above its band stay empty
        return filter_bank(replace(framing, rate=2 * framing.rate))[: len(framing.frequencies)]
    emphasis = abs(1 - framing.preemphasis * np.exp(-2j * np.pi * framing.frequencies / framing.rate)) ** 2
    return (mel_bank(framing, FILTERS, *_BAND) / emphasis[:, None]).astype(np.float32)


def inputs(energies: Array) -> Array:
    """Log energies against the loudest frame nearby, so that the recording's level does not matter."""
    peaks = np.maximum.reduceat(energies.sum(axis=1), np.arange(0, len(energies), _PEAK_BLOCK))
    padded = np.pad(peaks, _PEAK_REACH)
    nearby = np.max([padded[start : start + len(peaks)] for start in range(2 * _PEAK_REACH + 1)], axis=0)
    level = np.repeat(nearby, _PEAK_BLOCK)[: len(energies), None] + np.float32(1e-12)
    return (np.log(energies / level + np.float32(1e-7)) + 9) / 3


def _with_neighbours(values: Array, offsets: Sequence[int], stride: int = 1) -> Array:
    reach = max(map(abs, offsets))
    padded = np.zeros((len(values) + 2 * reach, values.shape[1]), np.float32)
    padded[reach:-reach] = values
    return np.hstack([padded[reach + offset : reach + offset + len(values) : stride] for offset in offsets])


@cache
def layers_in(path: Path) -> list[Array]:
    with np.load(path) as stored:
        return [matrix.astype(np.float32) for matrix in stored.values()]


def _of_block(energies: Array, layers: Sequence[Array]) -> Array:
    first, *hidden, last = layers
    values = np.maximum(transformed(_with_neighbours(inputs(energies), range(-1, FIRST_FRAMES - 1), STRIDE), first), 0)
    for dilation, matrix in zip(DILATIONS, hidden, strict=True):
        values += np.maximum(transformed(_with_neighbours(values, (-dilation, 0, dilation)), matrix), 0)
    return np.repeat(transformed(values, last)[:, 0], STRIDE)[: len(energies)]


def log_odds(energies: Array, weights: Path = WEIGHTS) -> Array:
    """From each frame's energies in `filter_bank`."""
    found = np.empty(len(energies), np.float32)
    for block in blocks(len(energies), _FRAMES_AT_ONCE):
        start = max(0, block.start - _CONTEXT)
        with_context = _of_block(energies[start : block.stop + _CONTEXT], layers_in(weights))
        found[block] = with_context[block.start - start : block.stop - start]
    return found
