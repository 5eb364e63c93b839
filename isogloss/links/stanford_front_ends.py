"""The front ends of the Stanford report: energy and 12 coefficients, with their deltas and double deltas."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from isogloss.arrays import Array
from isogloss.features.context import with_deltas
from isogloss.features.mfcc import dct_matrix
from isogloss.features.plp import plp
from isogloss.features.prosody import contour
from isogloss.features.recording import Recording
from isogloss.links.base import Frames
from isogloss.links.front_ends import LOWEST_HERTZ, FrontEnd

_CEPS, _LIFTER = 13, 22.0


@dataclass
class StanfordFrontEnd(FrontEnd):
    kinds: ClassVar[tuple[str, ...]]
    filters: int = 23
    high: int = 0
    prosody: bool = False

    def _set(self, kind: str, recording: Recording) -> Array:
        if kind == "mfcc":
            statics = self._log_mel(recording) @ dct_matrix(self.filters, _CEPS, _LIFTER)
        else:
            statics = plp(recording.mel(self.filters, LOWEST_HERTZ, self.top), LOWEST_HERTZ, self.top)
        statics[:, 0] = recording.log_energy
        return with_deltas(statics)

    def joined(self, sets: Sequence[Array], recording: Recording) -> Frames:
        if self.prosody:
            melody = np.log(contour(recording.pitch))
            sets = [*sets, with_deltas((melody - np.median(melody[recording.speech]))[:, None])]
        return Frames(np.hstack(sets), recording.speech)

    def apply(self, value: Recording) -> Frames:
        return self.joined([self._set(kind, value) for kind in self.kinds], value)


@dataclass
class MfccSet(StanfordFrontEnd):
    """The Stanford report's 39 MFCC values. `prosody` appends log pitch about its median, with its two deltas."""

    kinds = ("mfcc",)


@dataclass
class PlpSet(StanfordFrontEnd):
    """The same with PLP of order 12."""

    kinds = ("plp",)


@dataclass
class MfccAndPlp(StanfordFrontEnd):
    """Both sets side by side: 78 values."""

    kinds = ("mfcc", "plp")
