"""A recording in which only the trained detector's speech counts."""

from functools import cached_property

import numpy as np

from isogloss.arrays import Array
from isogloss.features.recording import Recording
from isogloss.speech.network import filter_bank, log_odds
from isogloss.speech.regions import spoken_frames, widened

DETECTORS = ("trained", "sohn")
_PAUSE_FRAMES = 33  # kept on either side of speech: Sohn's detector learns the noise there, and features their context
_FAINT, _USUAL_PEAK = 128, 4096


class Screened(Recording):
    """It keeps its own times. Every decision is taken on `trimmed`, where no other sound can sway it."""

    def __init__(self, samples: Array, rate: int) -> None:
        # Floors that are set for 16-bit audio would swallow a faint recording of more bits.
        peak = max(samples.max(initial=0), -samples.min(initial=0))
        super().__init__(samples * np.float32(_USUAL_PEAK / peak) if 1e-6 < peak < _FAINT else samples, rate)
        self.spoken = spoken_frames(log_odds(self.energies(filter_bank(self.framing))))
        self._kept = widened(self.spoken, _PAUSE_FRAMES)

    @cached_property
    def trimmed(self) -> Recording:
        if self._kept.all():
            whole = Recording(self.samples, self.framing.rate, spoken=self.spoken)
            vars(whole).update(vars(self))  # the spectra are there already
            return whole
        shift, edges = self.framing.shift, np.flatnonzero(np.diff(self._kept, prepend=False, append=False))
        ends = [*(edges[1:-1:2] * shift), *((edges[-1:] - 1) * shift + self.framing.length)]
        parts = [self.samples[start * shift : end] for start, end in zip(edges[::2], ends, strict=True)]
        part = Recording(np.concatenate([self.samples[:0], *parts]), self.framing.rate, spoken=self.spoken[self._kept])
        part.places = self.places[self._kept]
        return part

    def _in_own_times(self, decisions: Array) -> Array:
        spread = np.zeros(self.frames, bool)
        spread[self._kept] = decisions
        return spread

    @cached_property
    def speech(self) -> Array:
        return self._in_own_times(self.trimmed.speech)

    @cached_property
    def loud(self) -> Array:
        return self._in_own_times(self.trimmed.loud)


def heard(samples: Array, rate: int, detector: str = "trained") -> Recording:
    return Screened(samples, rate) if detector == "trained" else Recording(samples, rate)
