"""The log mel spectrogram that Whisper was trained on."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from isogloss.arrays import Array

RATE = 16000
HOP = 160
_LENGTH = 400
_DECADES_KEPT = 8


@cache
def _slaney_bank(filters: int) -> Array:
    """Triangles of equal area, on a scale that is linear up to 1 kHz (15 mels) and logarithmic above."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / step, filters + 2)
    edges = np.where(mels < 15, 1000 * mels / 15, 1000 * np.exp(step * (mels - 15)))
    bins = np.fft.rfftfreq(_LENGTH, 1 / RATE)
    triangles = [np.interp(bins, edges[first : first + 3], [0, 1, 0]) for first in range(filters)]
    return (np.array(triangles) * 2 / (edges[2:] - edges[:-2])[:, None]).astype(np.float32)


def log_mel(samples: Array, filters: int) -> Array:
    """Filters by frames, from samples in [-1, 1] at 16 kHz."""
    padded = np.pad(samples, _LENGTH // 2, "reflect")
    frames = sliding_window_view(padded, _LENGTH)[::HOP][: max(1, len(samples) // HOP)]
    # As in features/spectrum.py, a scaled FFT is the one that stays in float32.
    window = (np.hanning(_LENGTH + 1)[:-1] * _LENGTH).astype(np.float32)
    spectra = np.fft.rfft(frames * window, norm="forward")
    logs = np.log10(np.maximum(_slaney_bank(filters) @ (spectra.real**2 + spectra.imag**2).T, 1e-10))
    return (np.maximum(logs, logs.max() - _DECADES_KEPT) + 4) / 4
