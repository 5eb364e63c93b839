"""A trained model: the fitted links of its systems, run in memory on one recording at a time."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from isogloss.arrays import Array
from isogloss.errors import InputError, some_of
from isogloss.evaluation.background import UNKNOWN
from isogloss.features.bandwidth import bandwidth, within_band
from isogloss.features.recording import SHIFT_SECONDS, Recording
from isogloss.features.voice import GENDERS
from isogloss.fusion.calibration import Calibration, conditions
from isogloss.fusion.rejection import Rejection, signs
from isogloss.fusion.selection import Fusion
from isogloss.inference.evidence import MIXED, NO_SPEECH_ANSWER, Answer, Evidence
from isogloss.inference.explanation import Explanation, frame_shares
from isogloss.inference.timeline import Stretch, both_genders, stretches
from isogloss.inference.vectors import vector, vector_link
from isogloss.io.audio import Audio, Stream
from isogloss.io.given_audio import GivenAudio, given_audio, stream_given
from isogloss.links.base import Frames, Role
from isogloss.links.chain import Node, Tree, apply_families, families
from isogloss.links.walk import walk
from isogloss.parallel import ordered_map
from isogloss.speech.screening import heard

Result = TypeVar("Result")

_NARROWEST_SHARE = 0.7  # of the training audio's bandwidth; a telephone's 3.4 kHz passes for 4


def _each(function: Callable[[GivenAudio], Result], many: Iterable[GivenAudio]) -> list[Result]:
    if isinstance(many, str | bytes) or not isinstance(many, Iterable) or hasattr(many, "read"):
        raise InputError("this takes a list of recordings: put a single one in [ ]")

    def numbered(item: tuple[int, GivenAudio]) -> Result:
        try:
            return function(item[1])
        except InputError as error:
            raise InputError(f"recording {item[0]}: {error}") from None

    return list(ordered_map(numbered, enumerate(many)))


@dataclass
class Model:
    """Its methods take a path, a file's bytes, an open file, or an array of samples at `rate` Hz.

    `channel` counts from 0; with none, the channels are mixed. They raise `InputError` for what they cannot use.
    """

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
    vector_dim: int = 0  # if it takes vectors in place of audio

    def __post_init__(self) -> None:
        self.tree = Tree(self.fusion.members, self.sample_rate)

    def classify(
        self,
        audio: GivenAudio,
        rate: int | None = None,
        *,
        channel: int | None = None,
        closed_set: bool = False,
        classes: Sequence[str] = (),
    ) -> Answer:
        """With `closed_set` it never answers "unknown" or "mixed", and with `classes` it chooses among those alone."""
        found = self.evidence(
            stream_given(audio, rate, self.sample_rate, channel, self.gather), may_be_mixed=not closed_set
        )
        return self.decide(found, closed_set, classes)

    def segment(
        self,
        audio: GivenAudio,
        rate: int | None = None,
        *,
        channel: int | None = None,
        closed_set: bool = False,
        classes: Sequence[str] = (),
    ) -> list[Stretch]:
        """The stretches of speech in order, each with its class."""
        return stream_given(
            audio,
            rate,
            self.sample_rate,
            channel,
            lambda each: stretches(self, each.blocks, each.original_rate, closed_set, classes),
        )

    def embed(self, audio: GivenAudio, rate: int | None = None, *, channel: int | None = None, link: str = "") -> Array:
        """The vector that leaves the chain `link`, or the model's usual one."""
        return self.vector(given_audio(audio, rate, self.sample_rate, channel), link)

    def explain(
        self, audio: GivenAudio, rate: int | None = None, *, channel: int | None = None, classes: Sequence[str] = ()
    ) -> Explanation:
        """The evidence over time for the nearest class, against the next."""
        if len(columns := self.columns(classes)) < 2:
            raise InputError("an explanation needs two classes or more")
        times, shares, exact = frame_shares(self, self._speech(given_audio(audio, rate, self.sample_rate, channel)))
        best, rival = sorted(columns, key=lambda column: -shares[:, column].sum())[:2]
        return Explanation(self.classes[best], self.classes[rival], times, shares[:, best] - shares[:, rival], exact)

    def classify_many(self, many: Iterable[GivenAudio], rate: int | None = None, **options: Any) -> list[Answer]:
        """Like the other `_many` methods, it works on all cores, and keeps the order."""
        return _each(lambda audio: self.classify(audio, rate, **options), many)

    def segment_many(self, many: Iterable[GivenAudio], rate: int | None = None, **options: Any) -> list[list[Stretch]]:
        return _each(lambda audio: self.segment(audio, rate, **options), many)

    def embed_many(self, many: Iterable[GivenAudio], rate: int | None = None, **options: Any) -> Array:
        """A row for each."""
        return np.array(_each(lambda audio: self.embed(audio, rate, **options), many))

    def classify_speaker(
        self,
        many: Iterable[GivenAudio],
        rate: int | None = None,
        *,
        closed_set: bool = False,
        classes: Sequence[str] = (),
    ) -> Answer:
        """One answer from all of one speaker's recordings."""
        found = _each(lambda audio: self.evidence(stream_given(audio, rate, self.sample_rate, None, self.gather)), many)
        return self.decide_pooled(found, closed_set, classes)

    def classify_vectors(
        self, vectors: ArrayLike, *, closed_set: bool = False, classes: Sequence[str] = ()
    ) -> list[Answer]:
        """For a model that was trained on `--vectors`: an answer for each row."""
        return [self.decide(each, closed_set, classes) for each in self.evidence_of_vectors(vectors)]

    @property
    def takes_vectors(self) -> bool:
        return not self.tree.with_role(Role.FRONT_END)

    def evidence_of_vectors(self, vectors: ArrayLike) -> list[Evidence]:
        if not self.takes_vectors:
            raise InputError("this model classifies audio, and not vectors")
        try:
            rows = np.array(vectors, np.float32, ndmin=2)
        except (ValueError, TypeError):
            rows = np.zeros(0, np.float32)
        if rows.ndim != 2 or not np.isfinite(rows).all() or rows.shape[1] != self.vector_dim:
            raise InputError(f"each vector should have {self.vector_dim} finite values, as in training")
        found = self.evidence_of(dict.fromkeys(self.tree.with_role(Role.EMBEDDING), rows), np.ones(len(rows)))
        return [found.rows(slice(row, row + 1)) for row in range(len(rows))]

    # The rest is for audio that is already at the model's rate.

    def gather(self, stream: Stream) -> Audio:
        """As much of a recording as one answer needs, so that memory does not grow with its length."""
        return stream.sample(lambda minute: bool(minute.any()) and heard(minute, stream.rate).has_speech)

    def answer(self, audio: Audio) -> Answer:
        """The nearest class."""
        return self.decide(self.evidence(audio), closed_set=True)

    def vector(self, audio: Audio, link: str = "") -> Array:
        return vector(vector_link(self.tree, link), self._speech(audio))

    def columns(self, classes: Sequence[str]) -> list[int]:
        if isinstance(classes, str) or set(classes) - set(self.classes):
            raise InputError(f"the classes should be some of {some_of(self.classes, 30)}, and not {classes!r}")
        return [place for place, label in enumerate(self.classes) if label in classes or not classes]

    def decide(self, evidence: Evidence | None, closed_set: bool = False, classes: Sequence[str] = ()) -> Answer:
        columns = self.columns(classes)
        if not evidence:
            return NO_SPEECH_ANSWER
        probabilities = self.calibration.probabilities(evidence.scores[:, columns], evidence.known)[0]
        by_class = {self.classes[place]: each for place, each in zip(columns, probabilities.tolist(), strict=True)}
        if evidence.mixed and not closed_set:
            return Answer(MIXED, evidence.mixed, by_class)
        if self.rejection and not closed_set:
            odds = self.rejection.log_odds(signs(evidence.scores, evidence.background, evidence.lengths))[0]
            if odds > self.rejection.threshold:
                return Answer(UNKNOWN, float(1 / (1 + np.exp(-odds))), by_class)
        return Answer(label := max(by_class, key=by_class.__getitem__), by_class[label], by_class)

    def decide_pooled(self, parts: Iterable[Evidence | None], closed_set: bool, classes: Sequence[str] = ()) -> Answer:
        spoken = list(filter(None, parts))
        return self.decide(Evidence.joined(spoken).pooled() if spoken else None, closed_set, classes)

    def evidence(self, audio: Audio, may_be_mixed: bool = False) -> Evidence | None:
        """None if it has no speech."""
        if not (recording := self.hear(audio)).has_speech:
            return None
        self.require_bandwidth(recording, audio.original_rate)
        found = self.scores(recording, frames := self.frames(recording))
        if may_be_mixed and (self.task, self.classes) == ("gender", GENDERS):
            return replace(found, mixed=both_genders(self, recording, frames))
        return found

    def hear(self, audio: Audio, detector: str = "trained") -> Recording:
        if self.takes_vectors:
            raise InputError("this model classifies vectors: give it an scp or ark file of them")
        if not len(audio.samples):
            raise InputError("it holds no samples")
        return heard(within_band(audio.samples, audio.rate, self.band), audio.rate, detector).trimmed

    def _speech(self, audio: Audio) -> Recording:
        if not (recording := self.hear(audio)).has_speech:
            raise InputError("it has no speech")
        self.require_bandwidth(recording, audio.original_rate)
        return recording

    def require_bandwidth(self, recording: Recording, original_rate: int) -> None:
        reach = min(original_rate / 2, bandwidth(recording.samples, self.sample_rate)) if self.bandwidth else 0
        if reach < _NARROWEST_SHARE * self.bandwidth:
            raise InputError(
                f"its sound ends at {reach:.0f} Hz, and the model needs a bandwidth of {self.bandwidth:.0f} Hz. "
                "For telephone speech, train a model with --sample-rate 8000"
            )

    def frames(self, recording: Recording) -> dict[Node, Frames]:
        return apply_families(families(self.tree.with_role(Role.FRONT_END)), recording)

    def outputs_of(self, batch: Mapping[Node, Any]) -> dict[str, Array]:
        """Each system's scores and each UBM's novelty, with a row for each utterance of each front end's batch."""
        return {node.name: output for first, own in batch.items() for node, output in walk(first.children, own)}

    def outputs(self, recording: Recording) -> dict[str, Array]:
        return self.outputs_of({node: [own] for node, own in self.frames(recording).items()})

    def novelty(self, outputs: dict[str, Array]) -> Array:
        reporting = (system.ancestor(Role.UBM).name for system in self.tree.ends if system.reports_novelty)
        return np.reshape([outputs[name] for name in reporting], (-1, len(outputs[self.tree.ends[0].name])))

    @property
    def is_class(self) -> Array:
        """For each column of a system's scores."""
        return np.isin(sorted(self.classes + self.background), self.classes)

    def evidence_of(self, batch: Mapping[Node, Any], lengths: Array) -> Evidence:
        novelty = self.novelty(outputs := self.outputs_of(batch))
        return Evidence(
            *self.fusion.with_background(outputs, novelty, lengths, self.is_class), conditions(lengths, novelty)
        )

    def scores(self, recording: Recording, frames: Mapping[Node, Frames] | None = None) -> Evidence:
        batch = {node: [own] for node, own in (frames or self.frames(recording)).items()}
        return self.evidence_of(batch, np.array([recording.speech.sum() * SHIFT_SECONDS]))
