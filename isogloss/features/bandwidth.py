"""How high a recording's sound really reaches, whatever its sample rate says."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from isogloss.arrays import Array
from isogloss.features.spectrum import Framing

_FRAMES = 400
_RANGE = 10**-7.0  # below the spectrum's peak
_ROUNDING_NOISE = 1.0  # a few times that of dithered 16-bit samples, which fills any empty band


def bandwidth(samples: Array, rate: int) -> float:
    """The highest frequency, in Hz, at which the mean spectrum is within 70 dB of its peak and above rounding noise."""
    framing = Framing(rate, 16.0, 16.0, "blackman", preemphasis=0.0)
    count = framing.count(len(samples))
    if not count:
        return 0.0
    spread = sliding_window_view(samples, framing.length)[:: framing.length * max(1, count // _FRAMES)]
    power = framing.spectra(spread.ravel()).mean(axis=0)
    floor = max(_RANGE * power.max(), _ROUNDING_NOISE * (np.blackman(framing.length) ** 2).sum())
    return float(framing.frequencies[power > floor].max(initial=0))
