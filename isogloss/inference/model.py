"""A trained model: the fitted links of its systems, run in memory on one recording at a time."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, field
from typing import Any

import numpy as np

from isogloss.arrays import Array
from isogloss.errors import InputError, some_of
from isogloss.evaluation.background import UNKNOWN
from isogloss.features.bandwidth import bandwidth, within_band
from isogloss.features.recording import SHIFT_SECONDS, Recording
from isogloss.fusion.calibration import Calibration, conditions
from isogloss.fusion.rejection import Rejection, signs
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
    label: str  # a class, "unknown" or "no-speech"
    probability: float | None  # of that label; None for "no-speech"
    probabilities: dict[str, float]  # of every class, given that it is one of them; empty for "no-speech"


@dataclass(frozen=True)
class Evidence:
    """All that an answer is made from."""

    scores: Array  # one row, with a column for each class
    background: Array  # the same for each class of unknown speech
    known: Array  # the conditions that they were given under, of which the first is the log of the length

    @property
    def length(self) -> float:
        return float(np.exp(self.known[0, 0]))

    @classmethod
    def pooled(cls, parts: Sequence["Evidence"]) -> "Evidence":
        """As of one long utterance, in which each part counts by its speech."""
        lengths = [part.length for part in parts]
        scores, background, known = (
            np.tensordot(np.divide(lengths, sum(lengths)), np.stack(own), 1)
            for own in zip(*map(astuple, parts), strict=True)
        )
        return cls(scores, background, np.column_stack([np.log([sum(lengths)]), known[:, 1:]]))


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
    rejection: Rejection | None = None  # without one, it always answers a class
    background: list[str] = field(default_factory=list)  # the classes of unknown speech that it trained on

    def __post_init__(self) -> None:
        self.tree = Tree(self.fusion.members, self.sample_rate)

    def classify(
        self, audio: GivenAudio, rate: int | None = None, *, closed_set: bool = False, classes: Sequence[str] = ()
    ) -> Answer:
        """The class of one recording: a path, a file's bytes, an open file, or an array of samples at `rate` Hz.

        With `closed_set` it never answers "unknown", and with `classes` it chooses among those alone.
        Raises `InputError` if it cannot be classified.
        """
        return self.decide(self.evidence(given_audio(audio, rate, self.sample_rate)), closed_set, classes)

    def answer(self, audio: Audio) -> Answer:
        """The nearest class, for audio that is already at the model's rate."""
        return self.decide(self.evidence(audio), closed_set=True)

    def columns(self, classes: Sequence[str]) -> list[int]:
        if isinstance(classes, str) or set(classes) - set(self.classes):
            raise InputError(f"the classes should be a list of some of {some_of(self.classes, 30)}, not {classes}")
        return [place for place, label in enumerate(self.classes) if label in classes or not classes]

    def decide(self, evidence: Evidence | None, closed_set: bool = False, classes: Sequence[str] = ()) -> Answer:
        columns = self.columns(classes)
        if not evidence:
            return NO_SPEECH_ANSWER
        probabilities = self.calibration.probabilities(evidence.scores[:, columns], evidence.known)[0]
        by_class = {self.classes[place]: each for place, each in zip(columns, probabilities.tolist(), strict=True)}
        if self.rejection and not closed_set:
            odds = self.rejection.log_odds(signs(evidence.scores, evidence.background, np.array([evidence.length])))[0]
            if odds > self.rejection.threshold:
                return Answer(UNKNOWN, float(1 / (1 + np.exp(-odds))), by_class)
        return Answer(label := max(by_class, key=by_class.__getitem__), by_class[label], by_class)

    def evidence(self, audio: Audio) -> Evidence | None:
        """None if it has no speech."""
        if not (recording := self.hear(audio)).has_speech:
            return None
        self.require_bandwidth(recording, audio.original_rate)
        return self.scores(recording)

    def hear(self, audio: Audio, detector: str = "trained") -> Recording:
        if not len(audio.samples):
            raise InputError("it holds no samples")
        return heard(within_band(audio.samples, audio.rate, self.band), audio.rate, detector).trimmed

    def outputs(self, recording: Recording) -> dict[str, Array]:
        """Each system's scores and each UBM's novelty, as one row."""
        return {node.name: output for node, output in walk(self.tree.with_role(Role.FRONT_END), [recording])}

    def novelty(self, outputs: dict[str, Array]) -> Array:
        reporting = (system.ancestor(Role.UBM).name for system in self.tree.ends if system.reports_novelty)
        return np.reshape([outputs[name] for name in reporting], (-1, 1))

    @property
    def is_class(self) -> Array:
        """For each column of a system's scores."""
        return np.isin(sorted(self.classes + self.background), self.classes)

    def scores(self, recording: Recording) -> Evidence:
        novelty = self.novelty(outputs := self.outputs(recording))
        known = conditions(np.array([self._length(recording)]), novelty)
        return Evidence(*self.fusion.with_background(outputs, novelty, self.is_class), known)

    def _length(self, recording: Recording) -> float:
        return float(recording.speech.sum() * SHIFT_SECONDS)

    def require_bandwidth(self, recording: Recording, original_rate: int) -> None:
        reach = min(original_rate / 2, bandwidth(recording.samples, self.sample_rate)) if self.bandwidth else 0
        if reach < _NARROWEST_SHARE * self.bandwidth:
            raise InputError(
                f"its sound ends at {reach:.0f} Hz, and the model needs a bandwidth of {self.bandwidth:.0f} Hz. "
                "For telephone speech, train a model with --sample-rate 8000"
            )
