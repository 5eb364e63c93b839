"""A trained model: the fitted links of its systems, run in memory on one recording at a time."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from isogloss.arrays import Array
from isogloss.errors import InputError
from isogloss.features.bandwidth import bandwidth, within_band
from isogloss.features.recording import SHIFT_SECONDS, Recording
from isogloss.fusion.calibration import Calibration, conditions
from isogloss.fusion.selection import Fusion
from isogloss.io.audio import Audio
from isogloss.io.given_audio import GivenAudio, given_audio
from isogloss.links.base import Role
from isogloss.links.chain import Tree
from isogloss.links.walk import walk
from isogloss.speech.screening import heard

_NARROWEST_SHARE = 0.7  # of the training audio's bandwidth; a telephone's 3.4 kHz passes for 4


@dataclass(frozen=True)
class Answer:
    label: str  # a class, or "no-speech"
    probability: float | None  # of that class; None for "no-speech"
    probabilities: dict[str, float]  # of every class; empty for "no-speech"


NO_SPEECH_ANSWER = Answer("no-speech", None, {})


@dataclass
class Model:
    task: str  # what its classes are of, such as accent
    classes: list[str]
    sample_rate: int
    bandwidth: float  # in Hz: how high the training audio reached, within what the front ends need
    fusion: Fusion
    calibration: Calibration
    encoders: dict[str, Any] = field(default_factory=dict)  # each pretrained one's source and revision
    band: list[float] = field(default_factory=list)  # the edges that audio is filtered to, if any
    code: dict[str, dict[str, str]] = field(default_factory=dict)  # where each link from outside isogloss is defined

    def __post_init__(self) -> None:
        self.tree = Tree(self.fusion.members, self.sample_rate)

    def classify(self, audio: GivenAudio, rate: int | None = None) -> Answer:
        """The class of one recording: a path, a file's bytes, an open file, or an array of samples at `rate` Hz.

        Raises `InputError` if it cannot be classified.
        """
        return self.answer(given_audio(audio, rate, self.sample_rate))

    def answer(self, audio: Audio) -> Answer:
        """For audio that is already at the model's rate."""
        if not (recording := self.hear(audio)).has_speech:
            return NO_SPEECH_ANSWER
        probabilities = self.probabilities(recording, audio.original_rate)
        by_class = dict(zip(self.classes, probabilities.tolist(), strict=True))
        return Answer(self.classes[probabilities.argmax()], float(probabilities.max()), by_class)

    def hear(self, audio: Audio, detector: str = "trained") -> Recording:
        if not len(audio.samples):
            raise InputError("it holds no samples")
        return heard(within_band(audio.samples, audio.rate, self.band), audio.rate, detector).trimmed

    def outputs(self, recording: Recording) -> dict[str, Array]:
        """Each system's scores and each UBM's novelty, as one row."""
        return {node.name: output for node, output in walk(self.tree.with_role(Role.FRONT_END), [recording])}

    def scores(self, recording: Recording) -> tuple[Array, Array]:
        """The fused scores, and the conditions that they were given under."""
        outputs = self.outputs(recording)
        reporting = (system.ancestor(Role.UBM).name for system in self.tree.ends if system.reports_novelty)
        novelty = np.reshape([outputs[name] for name in reporting], (-1, 1))
        return self.fusion(outputs, novelty), conditions(np.array([self._length(recording)]), novelty)

    def _length(self, recording: Recording) -> float:
        return float(recording.speech.sum() * SHIFT_SECONDS)

    def probabilities(self, recording: Recording, original_rate: int) -> Array:
        reach = min(original_rate / 2, bandwidth(recording.samples, self.sample_rate)) if self.bandwidth else 0
        if reach < _NARROWEST_SHARE * self.bandwidth:
            raise InputError(
                f"its sound ends at {reach:.0f} Hz, and the model needs a bandwidth of {self.bandwidth:.0f} Hz. "
                "For telephone speech, train a model with --sample-rate 8000"
            )
        return self.calibration.probabilities(*self.scores(recording))[0]
