"""Mel filter banks and cepstra, equal to Kaldi's."""

from functools import cache

import numpy as np

from isogloss.arrays import Array
from isogloss.errors import InputError
from isogloss.features.spectrum import Framing

_SMALLEST_ENERGY = np.finfo(np.float32).eps


def to_mel(hertz: Array | float) -> Array:
    return 1127 * np.log1p(np.asarray(hertz) / 700)


def to_hertz(mel: Array) -> Array:
    return 700 * np.expm1(mel / 1127)


def mel_edges(filters: int, low: float, high: float) -> Array:
    """In mels: the low edge, each filter's centre, and the high edge."""
    return np.linspace(to_mel(low), to_mel(high), filters + 2)


@cache
def mel_bank(framing: Framing, filters: int, low: float, high: float) -> Array:
    """Triangular filters, FFT bins by filters. A `high` of 0 or less counts back from half the rate."""
    nyquist = framing.rate / 2
    high = high if high > 0 else nyquist + high
    if not 0 <= low < high <= nyquist:
        raise InputError(f"filters from {low:g} to {high:g} Hz do not fit audio sampled at {framing.rate} Hz")
    edges = mel_edges(filters, low, high)
    distances = abs(to_mel(framing.frequencies)[:, None] - edges[1:-1]) / (edges[1] - edges[0])
    bank = np.maximum(1 - distances, 0).astype(np.float32)
    if not bank.any(axis=0).all():
        raise InputError(f"{filters} mel filters are too many for an FFT of {framing.fft_size} points: use fewer")
    return bank


def floored_log(energies: Array) -> Array:
    return np.log(np.maximum(energies, _SMALLEST_ENERGY))


def lifter_weights(terms: int, lifter: float) -> Array:
    return 1 + lifter / 2 * np.sin(np.pi * np.arange(terms) / (lifter or 1))


@cache
def dct_matrix(length: int, terms: int, lifter: float = 0.0) -> Array:
    """The first terms of the orthonormal DCT-II, as columns."""
    if terms > length:
        raise InputError(f"{terms} coefficients cannot come from {length} values: ask for fewer")
    order = np.arange(terms)
    matrix = np.sqrt(2 / length) * np.cos(np.pi / length * np.outer(np.arange(length) + 0.5, order))
    matrix[:, 0] /= np.sqrt(2)
    return (matrix * lifter_weights(terms, lifter)).astype(np.float32)
