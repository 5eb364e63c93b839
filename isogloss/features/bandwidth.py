"""How high a recording's sound really reaches, whatever its sample rate says, and keeping to a band."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from isogloss.arrays import Array, blocks
from isogloss.features.spectrum import Framing

BAND_EDGES = np.concatenate([np.arange(50, 500, 50), np.arange(500, 4000, 100), np.arange(4000, 12001, 250)])
_SAMPLED_MS = 6400
_RANGE = 10**-7.0  # below the spectrum's peak
_ROUNDING_NOISE = 1.0  # a few times that of dithered 16-bit samples, which fills any empty band
_TRANSITION_HERTZ = 100
_FFT_SIZE = 1 << 15


def _mean_spectrum(samples: Array, framing: Framing) -> Array:
    """Of frames spread over the recording. They must not overlap."""
    step = max(1, framing.count(len(samples)) // int(_SAMPLED_MS / framing.length_ms))
    return framing.spectra(sliding_window_view(samples, framing.length)[:: framing.length * step].ravel()).mean(axis=0)


def bandwidth(samples: Array, rate: int) -> float:
    """The highest frequency, in Hz, at which the mean spectrum is within 70 dB of its peak and above rounding noise."""
    framing = Framing(rate, 16.0, 16.0, "blackman", preemphasis=0.0)
    if not framing.count(len(samples)):
        return 0.0
    power = _mean_spectrum(samples, framing)
    floor = max(_RANGE * power.max(), _ROUNDING_NOISE * (np.blackman(framing.length) ** 2).sum())
    return float(framing.frequencies[power > floor].max(initial=0))


def band_levels(samples: Array, rate: int) -> Array:
    """The mean spectrum between each two `BAND_EDGES`, in dB against its level from 500 to 2,500 Hz."""
    framing = Framing(rate, 64.0, 64.0, "blackman", preemphasis=0.0)
    totals = np.append(0, np.cumsum(_mean_spectrum(samples, framing), dtype=float))
    places = np.searchsorted(framing.frequencies, BAND_EDGES)
    levels = 10 * np.log10(np.diff(totals[places]).clip(0) / np.diff(places).clip(1) + 1e-12)
    return np.maximum(levels - levels[(BAND_EDGES[:-1] >= 500) & (BAND_EDGES[1:] <= 2500)].mean(), -70)


@cache
def _band_pass(low: float, high: float, rate: int) -> tuple[Array, int]:
    """The frequency response of a filter that leaves nothing outside the band, and its number of taps."""
    taps = 2 * round(3.3 * rate / _TRANSITION_HERTZ) + 1  # Kaiser's rule for 100 dB
    times = np.arange(taps) - taps // 2
    lowest, highest = (
        2 * (low + _TRANSITION_HERTZ / 2) / rate * (low > 0),
        min(1, 2 * (high - _TRANSITION_HERTZ / 2) / rate),
    )
    response = (highest * np.sinc(highest * times) - lowest * np.sinc(lowest * times)) * np.kaiser(taps, 10)
    return np.fft.rfft(response, _FFT_SIZE), taps


def within_band(samples: Array, rate: int, band: Sequence[float]) -> Array:
    """With no `band`, the samples as they are."""
    if not band:
        return samples
    response, taps = _band_pass(*band, rate)
    filtered = np.zeros(len(samples) + _FFT_SIZE, np.float32)
    for block in blocks(len(samples), _FFT_SIZE - taps):
        filtered[block.start :][:_FFT_SIZE] += np.fft.irfft(np.fft.rfft(samples[block], _FFT_SIZE) * response)
    return filtered[taps // 2 :][: len(samples)]
