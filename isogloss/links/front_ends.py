"""Front ends: from a recording to frames."""

from dataclasses import dataclass

import numpy as np

from isogloss.arrays import Array
from isogloss.errors import InputError
from isogloss.features.context import shifted_deltas
from isogloss.features.mfcc import dct_matrix, mel_bank
from isogloss.features.normalise import warped
from isogloss.features.recording import SHIFT_SECONDS, Recording, recipe_framing
from isogloss.links.base import Frames, Link, Role

LOWEST_HERTZ = 60
_USUAL_TOP_HERTZ = 8000
_SDC_CEPSTRA = 7


def usual_top(rate: int) -> float:
    """Resamplers and codecs roll off just under half the rate, each in its own way."""
    return min(_USUAL_TOP_HERTZ, 0.95 * rate / 2)


class BeyondBandwidthError(InputError):
    """The front end reaches higher than the audio does."""


class FrontEnd(Link):
    role = Role.FRONT_END
    filters: int
    high: int  # in Hz; 0 is as high as the audio allows, up to 8000

    def attach(self, previous: Link | None, rate: int) -> None:
        if self.high > rate / 2:
            raise BeyondBandwidthError(
                f"it reaches {self.high} Hz, and audio sampled at {rate} Hz ends at {rate / 2:g} Hz"
            )
        self.top = self.high or usual_top(rate)
        mel_bank(recipe_framing(rate), self.filters, LOWEST_HERTZ, self.top)

    def _log_mel(self, recording: Recording) -> Array:
        return recording.log_mel(self.filters, LOWEST_HERTZ, self.top)


@dataclass
class Filterbank(FrontEnd):
    """Log mel energies."""

    filters: int = 40
    high: int = 0

    def apply(self, value: Recording) -> Frames:
        return Frames(self._log_mel(value), value.speech)


@dataclass
class Cepstra(FrontEnd):
    """MFCC, counting the zeroth."""

    ceps: int = 13
    filters: int = 30
    high: int = 0

    def attach(self, previous: Link | None, rate: int) -> None:
        super().attach(previous, rate)
        self._dct = dct_matrix(self.filters, self.ceps)

    def apply(self, value: Recording) -> Frames:
        return Frames(self._log_mel(value) @ self._dct, value.speech)


def warp_features(frames: Frames, seconds: float = 3.0) -> Array:
    """Feature warping. Speech frames are ranked among speech frames only, and the others among themselves."""
    result = np.empty_like(frames.values)
    for kind in (frames.speech, ~frames.speech):
        result[kind] = warped(frames.values[kind], round(seconds / SHIFT_SECONDS) + 1)
    return result


@dataclass
class ShiftedDeltaCepstra(Cepstra):
    """The thesis's accent features: warped MFCC, then the 7-1-3-7 shifted deltas of the unwarped ones."""

    def attach(self, previous: Link | None, rate: int) -> None:
        super().attach(previous, rate)
        if self.ceps < _SDC_CEPSTRA:
            raise InputError(f"shifted deltas need {_SDC_CEPSTRA} coefficients or more")

    def apply(self, value: Recording) -> Frames:
        cepstra = super().apply(value)
        differences = 2 * shifted_deltas(cepstra.values[:, :_SDC_CEPSTRA])
        return Frames(np.hstack([warp_features(cepstra), differences]), cepstra.speech)
