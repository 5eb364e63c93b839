"""One recording's spectra and speech decisions, computed once for every front end that reads it."""

from collections.abc import Iterable
from functools import cache, cached_property

import numpy as np

from isogloss.arrays import Array
from isogloss.features.mfcc import floored_log, mel_bank
from isogloss.features.spectrum import Framing
from isogloss.features.vad import detect_speech, stretches

SHIFT_SECONDS = 0.015
FEWEST_SPEECH_FRAMES = 10
_MOST_FRAMES_HELD = 20_000


@cache
def recipe_framing(rate: int) -> Framing:
    """The thesis's frames: 30 ms every 15 ms, under a Hamming window."""
    return Framing(rate, 30.0, 1000 * SHIFT_SECONDS, "hamming")


class Recording:
    def __init__(self, samples: Array, rate: int, all_speech: bool = False) -> None:
        self.samples = samples
        self.framing = recipe_framing(rate)
        self.frames = self.framing.count(len(samples))
        self._all_speech = all_speech

    @cached_property
    def _held_spectra(self) -> list[Array]:
        return list(stretches(self.framing, self.samples))

    def _spectra(self) -> Iterable[Array]:
        return self._held_spectra if self.frames <= _MOST_FRAMES_HELD else stretches(self.framing, self.samples)

    @cached_property
    def speech(self) -> Array:
        if self._all_speech or not self.frames:
            return np.ones(self.frames, bool)
        return np.concatenate([detect_speech(power, self.framing.frequencies) for power in self._spectra()])

    @property
    def has_speech(self) -> bool:
        return int(self.speech.sum()) >= FEWEST_SPEECH_FRAMES

    def log_mel(self, filters: int, low: float, high: float) -> Array:
        bank = mel_bank(self.framing, filters, low, high)
        energies = np.concatenate([power @ bank for power in self._spectra()])
        # A floor 80 dB under the mean keeps digital silence from being an outlier, at any recording level.
        return floored_log(energies + np.float32(1e-8) * energies.mean())

    def cut(self, first: int, last: int) -> "Recording":
        """Frames `first` to `last` as a recording of their own, which owes nothing to the rest."""
        return Recording(self.framing.samples_of(self.samples, slice(first, last + 1)), self.framing.rate)
