"""One recording's spectra and speech decisions, computed once for every front end that reads it."""

import copy
from collections.abc import Hashable, Iterable
from functools import cache, cached_property

import numpy as np

from isogloss.arrays import Array
from isogloss.features.mfcc import floored_log, mel_bank
from isogloss.features.spectrum import Framing
from isogloss.features.vad import detect_speech, loud_frames, stretches

SHIFT_SECONDS = 0.015
FEWEST_SPEECH_FRAMES = 10
ENERGY_THRESHOLD = 5.5
_MOST_FRAMES_HELD = 20_000


@cache
def recipe_framing(rate: int) -> Framing:
    """The thesis's frames: 30 ms every 15 ms, under a Hamming window."""
    return Framing(rate, 30.0, 1000 * SHIFT_SECONDS, "hamming")


class Recording:
    def __init__(self, samples: Array, rate: int, all_speech: bool = False, spoken: Array | None = None) -> None:
        """No frame is speech unless it is `spoken`, which is the trained detector's decision."""
        self.samples = samples
        self.framing = recipe_framing(rate)
        self.frames = self.framing.count(len(samples))
        self.spoken = np.ones(self.frames, bool) if spoken is None else spoken
        self.places = np.arange(self.frames)  # of its frames, in the recording that it was cut from
        # A recording whose encoded frames it may share, and the frame of that at which it starts.
        self.context: tuple[Recording, int] | None = None
        self.encoded: dict[Hashable, list[Array]] = {}  # an encoder's windows, for the excerpts that share them
        self._all_speech = all_speech

    @cached_property
    def trimmed(self) -> "Recording":
        """Without any long stretches that are known to hold no speech."""
        return copy.copy(self)

    @cached_property
    def _held_spectra(self) -> list[Array]:
        return list(stretches(self.framing, self.samples))

    def _spectra(self) -> Iterable[Array]:
        return self._held_spectra if self.frames <= _MOST_FRAMES_HELD else stretches(self.framing, self.samples)

    @cached_property
    def speech(self) -> Array:
        if self._all_speech or not self.frames:
            return np.ones(self.frames, bool)
        return self.spoken & np.concatenate(
            [detect_speech(power, self.framing.frequencies) for power in self._spectra()]
        )

    def speech_at(self, seconds: Array) -> Array:
        """The decisions of the frames whose middles are nearest."""
        places = (seconds / SHIFT_SECONDS - 0.5).astype(int).clip(0, self.frames - 1)
        return self.speech[places] if self.frames else np.zeros(len(seconds), bool)

    @cached_property
    def log_energy(self) -> Array:
        return floored_log(self.framing.energies(self.samples))

    @cached_property
    def loud(self) -> Array:
        """Speech by Kaldi's rule, as its speaker recognition recipes set it."""
        return self.spoken & loud_frames(self.log_energy, ENERGY_THRESHOLD, 0.5, 0, 0.6)

    @cached_property
    def pitch(self) -> Array:
        from isogloss.features.pitch import track_pitch

        return track_pitch(self.samples, self.framing)[:, 1]

    def with_speech(self, speech: Array) -> "Recording":
        """The same under a stricter rule, unless that leaves too little to work on."""
        other = copy.copy(self)
        other.speech = speech if speech.sum() >= FEWEST_SPEECH_FRAMES else self.speech
        return other

    @property
    def has_speech(self) -> bool:
        return int(self.speech.sum()) >= FEWEST_SPEECH_FRAMES

    def energies(self, bank: Array) -> Array:
        return np.concatenate([bank[:0], *(power @ bank for power in self._spectra())])

    def mel(self, filters: int, low: float, high: float) -> Array:
        energies = self.energies(mel_bank(self.framing, filters, low, high))
        # A floor 80 dB under the mean keeps digital silence from being an outlier, at any recording level.
        return energies + np.float32(1e-8) * energies.mean()

    def log_mel(self, filters: int, low: float, high: float) -> Array:
        return floored_log(self.mel(filters, low, high))

    def cut(self, first: int, last: int) -> "Recording":
        """Frames `first` to `last` as a recording of their own, which owes the rest only its `spoken` frames."""
        frames = slice(first, last + 1)
        part = Recording(self.framing.samples_of(self.samples, frames), self.framing.rate, spoken=self.spoken[frames])
        part.places = self.places[frames]
        return part

    def remade(self, samples: Array, rate: int) -> "Recording":
        """The same speech at another rate or through another channel, which may be a little longer or shorter."""
        other = Recording(samples, rate)
        nearest = np.arange(other.frames) * self.frames // max(1, other.frames)
        other.spoken, other.places = self.spoken[nearest], self.places[nearest]
        return other
