"""The links that were made for gender. Any of them but the loop-back serves other labels too."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np

from isogloss.arrays import Array
from isogloss.backends.codebook import Codebooks
from isogloss.backends.loop_back import SHIFTS, as_scores, loop_back
from isogloss.backends.networks import FILES, Networks
from isogloss.backends.pitch_context import PitchInContext
from isogloss.errors import InputError
from isogloss.evaluation.folds import shuffled
from isogloss.features.recording import Recording
from isogloss.features.voice import ENVELOPE_FILTERS, ENVELOPE_RATE, envelopes
from isogloss.gmm.ubm_training import quiet_training, sample_frames
from isogloss.links.base import Frames, Link, Role, Training
from isogloss.links.frame_scorers import FrameScorer
from isogloss.links.front_ends import Cepstra, FrontEnd

_MOST_FRAMES = 100_000  # of each class


@dataclass
class Envelopes(FrontEnd):
    """Log mel energies from 200 to 3,700 Hz, which every channel has. Its speech is the voiced frames."""

    highest_rate = ENVELOPE_RATE

    def attach(self, previous: Link | None, rate: int) -> None:
        self.top, self.filters = 0, ENVELOPE_FILTERS  # no recording is too narrow for it

    def apply(self, value: Recording) -> Frames:
        return Frames(*envelopes(value.trimmed))


@dataclass
class Voice(Cepstra):
    """The thesis's features for gender: 12 MFCC and pitch, also after each shift of the loop-back."""

    takes_copies = False

    @property
    def tables(self) -> tuple[str, ...]:
        return "feats", "vad", "pitch", "shifted"

    def _of_samples(self, samples: Array, rate: int) -> tuple[Array, Array]:
        """The cepstra, and a pitch that is 0 outside voiced speech. The speech is that of Sohn's detector alone."""
        recording = Recording(samples, rate)
        return Cepstra.apply(self, recording).values[:, 1:], recording.pitch * recording.speech

    def apply(self, value: Recording) -> Frames:
        from isogloss.features.pitch_shift import shifted

        samples, rate = value.samples, value.framing.rate
        cepstra, pitch = self._of_samples(samples, rate)
        others = [np.column_stack(self._of_samples(shifted(samples, rate, each), rate)) for each in SHIFTS]
        return Frames(cepstra, pitch > 0 if pitch.any() else value.speech, pitch, np.hstack(others))


def _members(training: Training, label: int) -> Array:
    if not (own := np.asarray(training.labels) == label).any():
        raise InputError("these links need every class in every split: add speakers, or spread them over the folds")
    return own


@dataclass
class FrameNetworks(FrameScorer):
    """Three small networks that score each frame by its spectral envelope. Alone, it stands after `envelopes`."""

    files = FILES
    implied_front_end = "envelopes"

    def attach(self, previous: Link | None, rate: int) -> None:
        if getattr(previous, "filters", 0) < 20 or isinstance(previous, Cepstra):
            raise InputError("it takes 20 log mel energies or more, from envelopes or fbank")

    @quiet_training()
    def fit(self, training: Training) -> None:
        by_class = (
            training.inputs.subset(np.flatnonzero(_members(training, each))) for each in range(training.classes)
        )
        self._keep(*Networks.fit([own.map(attrgetter("speech_values")) for own in by_class], training.seed).matrices)

    def apply(self, value: Frames) -> Array:
        return Networks(self.matrices).scores(value.speech_values)


def with_pitch(frames: Frames) -> Array:
    """What the thesis's classifiers take: the speech frames, with the pitch in Hz as a last column."""
    assert frames.pitch is not None
    return np.column_stack([frames.speech_values, frames.pitch[frames.speech]])


def _by_class(training: Training) -> list[Array]:
    """Frames of no more than so many speakers a class, as in the thesis."""
    speakers, found = np.array(training.speakers), []
    for own in (_members(training, label) for label in range(training.classes)):
        chosen = shuffled(set(speakers[own]), training.seed)[: training.most_speakers]
        frames = training.inputs.subset(np.flatnonzero(own & np.isin(speakers, chosen))).map(with_pitch)
        found.append(sample_frames(frames, _MOST_FRAMES, training.seed))
    return found


class _ThesisClassifier(FrameScorer):
    """Each builds on the one before it, so an utterance's scores are kept for as long as its frames are."""

    def attach(self, previous: Link | None, rate: int) -> None:
        self._scored: WeakKeyDictionary[Frames, Array] = WeakKeyDictionary()

    def family(self) -> Hashable:
        return self.kind

    def _fit(self, by_class: list[Array], seed: int) -> None:
        raise NotImplementedError

    def scores(self, frames: Array) -> Array:
        raise NotImplementedError

    @classmethod
    @quiet_training()
    def fit_family(cls, links: Sequence[Self], training: Training) -> None:
        by_class = _by_class(training)
        for link in links:
            link._fit(by_class, training.seed)

    def apply(self, value: Frames) -> Array:
        if value not in self._scored:
            self._scored[value] = self.scores(with_pitch(value))
        return self._scored[value]


@dataclass
class Codebook(_ThesisClassifier):
    """A K-harmonic-means codebook for each class. The lowest mean distance wins. Alone, it stands after `voice`."""

    files = ("codebooks.mat", "classes.mat")
    implied_front_end = "voice"
    centroids: int = 16

    def attach(self, previous: Link | None, rate: int) -> None:
        super().attach(previous, rate)
        if not isinstance(previous, FrontEnd) or "pitch" not in previous.tables:
            raise InputError("it must come straight after voice, or after a front end with pitch=true")
        self.has_shifts = isinstance(previous, Voice)

    def _fit(self, by_class: list[Array], seed: int) -> None:
        self._keep(np.vstack(list(Codebooks.fit(by_class, self.centroids, seed).centroids)), np.ones(len(by_class)))

    def _prepare(self) -> None:
        self.codebooks = Codebooks(np.stack(np.split(self.matrices[0], self.matrices[1].size)))

    def scores(self, frames: Array) -> Array:
        return self.codebooks.scores(frames)


@dataclass
class Pitch(_ThesisClassifier):
    """After a codebook: a GMM of pitch for each of its centroids."""

    files = ("pitch.mat",)
    follows = (Role.FRAME_SCORER,)
    components: int = 4

    def attach(self, previous: Link | None, rate: int) -> None:
        super().attach(previous, rate)
        if not isinstance(previous, Codebook):
            raise InputError("it must come straight after a codebook")
        self.codebook = previous

    def _fit(self, by_class: list[Array], seed: int) -> None:
        mixtures = PitchInContext.fit(self.codebook.codebooks, by_class, self.components, seed).mixtures
        self._keep(mixtures.reshape(-1, self.components))

    def _prepare(self) -> None:
        codebooks = self.codebook.codebooks
        self.model = PitchInContext(
            codebooks, self.matrices[0].reshape(len(codebooks.centroids), -1, 3, self.components)
        )

    def scores(self, frames: Array) -> Array:
        return self.model.scores(frames[frames[:, -1] > 0])


@dataclass
class LoopBack(Link):
    """Written `loop-back`, after `pitch`: shifts the voice until the codebook and the pitch agree on its gender."""

    role = Role.FRAME_SCORER
    follows = (Role.FRAME_SCORER,)
    direction: str = "back"

    def attach(self, previous: Link | None, rate: int) -> None:
        if not isinstance(previous, Pitch) or not previous.codebook.has_shifts or self.direction != "back":
            raise InputError("write it as in codebook-16/pitch-4/loop-back")
        self._links = previous.codebook, previous

    def fit(self, training: Training) -> None:
        if training.classes != 2:
            raise InputError("the loop-back tells only the two genders apart")

    def apply(self, value: Frames) -> Array:
        def opinions(semitones: int) -> tuple[int, ...] | None:
            if not semitones:
                return tuple(int(link.apply(value).argmax()) for link in self._links)
            assert value.shifted is not None
            frames = np.split(value.shifted, len(SHIFTS), axis=1)[SHIFTS.index(semitones)]
            voiced = frames[frames[:, -1] > 0]
            return tuple(int(link.scores(voiced).argmax()) for link in self._links) if len(voiced) else None

        return as_scores(*loop_back(opinions))
