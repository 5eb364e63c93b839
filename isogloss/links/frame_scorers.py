"""The classifiers of the Stanford report, which score an utterance's frames directly."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any, Self

import numpy as np

from isogloss.arrays import Array, blocks
from isogloss.backends.forward_selection import select_features
from isogloss.backends.kernels import pair_coefficients, pair_votes
from isogloss.devices import CPU
from isogloss.errors import InputError
from isogloss.evaluation.folds import deal
from isogloss.gmm.class_gmms import ClassGmms, Gmm
from isogloss.gmm.diagonal import LOWEST_EXPONENT
from isogloss.gmm.full import FullGmm
from isogloss.gmm.ubm_training import affordable_size, quiet_training, sample_frames, train_ladder
from isogloss.io.matrices import read_matrix, write_matrix
from isogloss.links.base import Frames, Link, Role, Training
from isogloss.links.fitting import all_classes, fitting

CLASS_ITERATIONS = 5
_CLASS_FRAMES, _FULL_COVARIANCE_FRAMES = 100_000, 30_000
_MOST_SVM_FRAMES = 20_000  # an SVM's training is quadratic in them
_SEARCH_FRAMES, _TRIAL_UTTERANCES, _TRIAL_FRAMES = 3000, 300, 250


class FrameScorer(Link):
    """Its state is a matrix for each of its files. `apply` takes one utterance's `Frames`."""

    role = Role.FRAME_SCORER
    matrices: list[Array]

    def _prepare(self) -> None:
        """Makes whatever `apply` needs from `matrices`."""

    def _keep(self, *matrices: Array) -> None:
        self.matrices = [np.atleast_2d(matrix) for matrix in matrices]
        self._prepare()

    def save(self, directory: Path) -> None:
        for name, matrix in zip(self.files, self.matrices, strict=True):
            write_matrix(directory / name, matrix)

    def load(self, directory: Path) -> None:
        self._keep(*(read_matrix(directory / name) for name in self.files))


class MixtureScorer(FrameScorer):
    """Its first matrix has a row for each component of each class's mixture."""

    @property
    def trained_gaussians(self) -> int:
        """Of the largest mixture."""
        return len(self.matrices[0]) // (int(self.matrices[0][:, 0].max()) + 1)


def class_flags(training: Training) -> Array:
    """For each class, whether training has it."""
    return np.isin(np.arange(training.classes), np.asarray(training.labels)).astype(np.float32)


def every_class(scores: Array, flags: Array) -> Array:
    return all_classes(scores[None], np.flatnonzero(flags), flags.size)[0]


def _sample(training: Training, wanted: Array, limit: int) -> Array:
    return sample_frames(
        training.inputs.subset(np.flatnonzero(wanted)).map(attrgetter("speech_values")), limit, training.seed
    )


def _trained(frames: Array, sizes: Sequence[int], full: bool, seed: int) -> list[Gmm]:
    with quiet_training():
        affordable = [affordable_size(size, len(frames)) for size in sizes]
        found: dict[int, Any] = {
            gmm.size: gmm for gmm in train_ladder(frames.copy(), affordable, CLASS_ITERATIONS, True, seed)
        }
    for size in found if full else ():
        found[size] = FullGmm.from_diagonal(found[size])
        for _ in range(4):
            found[size] = found[size].em_step(frames[:_FULL_COVARIANCE_FRAMES])
    return [found[size] for size in affordable]


@dataclass
class GmmPerClass(MixtureScorer):
    """A GMM an accent, trained on its own frames; the highest mean log-likelihood wins. `covariance` is diag or full.

    `streams` cuts the features into equal parts with a GMM each, and adds their log-likelihoods. With `genders`,
    each gender has its own set of GMMs, and an utterance is scored by the set that fits it best.
    """

    files = ("gmms.mat", "classes.mat")
    components: int = 35
    covariance: str = "diag"
    streams: int = 1
    genders: bool = False

    @property
    def gendered(self) -> bool:
        return self.genders

    def attach(self, previous: Link | None, rate: int) -> None:
        if self.covariance not in ("diag", "full"):
            raise InputError("the covariance should be diag or full")

    def family(self) -> Hashable:
        return self.covariance, self.streams, self.genders

    def _streams(self, frames: Array) -> list[Array]:
        if frames.shape[1] % self.streams:
            raise InputError(f"{self.name} cannot cut {frames.shape[1]} features into {self.streams} equal parts")
        return np.split(frames, self.streams, axis=1)

    def fit(self, training: Training) -> None:
        self.fit_family([self], training)

    @classmethod
    def fit_family(cls, links: Sequence[Self], training: Training) -> None:
        first, labels, sizes = links[0], np.asarray(training.labels), [link.components for link in links]
        trained = []  # groups by streams by links
        for gender in "fm" if first.genders else [""]:
            for label in np.unique(labels):
                own = (labels == label) & (np.array(training.genders) == gender if gender else True)
                # An accent with nobody of this gender is modelled on all its speakers.
                frames = _sample(training, own if own.any() else labels == label, _CLASS_FRAMES)
                trained.append(
                    [
                        _trained(part, sizes, first.covariance == "full", training.seed)
                        for part in first._streams(frames)
                    ]
                )
        for place, link in enumerate(links):
            streams = (ClassGmms.of([group[stream][place] for group in trained]) for stream in range(link.streams))
            link._keep(np.hstack([gmms.to_matrix() for gmms in streams]), class_flags(training))

    def _prepare(self) -> None:
        self._gmms = [
            ClassGmms.from_matrix(part, self.covariance == "full") for part in self._streams(self.matrices[0])
        ]

    def apply(self, value: Frames) -> Array:
        parts = zip(self._gmms, self._streams(value.speech_values), strict=True)
        sets = np.sum([gmms.mean_log_likelihoods(frames) for gmms, frames in parts], axis=0).reshape(
            1 + self.genders, -1
        )
        return every_class(sets[sets.mean(axis=1).argmax()], self.matrices[1])


@dataclass
class ForwardSelection(MixtureScorer):
    """A diagonal GMM an accent on up to `features` features, chosen greedily on a third of the training speakers."""

    files = ("gmms.mat", "classes.mat", "features.mat")
    features: int = 10
    components: int = 5

    def fit(self, training: Training) -> None:
        labels, rng = np.asarray(training.labels), np.random.default_rng(training.seed)
        present = np.unique(labels)
        parts = deal(dict(zip(training.speakers, map(str, labels), strict=True)), {}, 3, training.seed)
        held = np.array([parts[speaker] == "1" for speaker in training.speakers])
        # A class whose one speaker is held back is learnt from that speaker all the same.
        kept = [own & ~held if (own & ~held).any() else own for own in (labels == label for label in present)]
        by_class = [_sample(training, own, _SEARCH_FRAMES) for own in kept]
        centre, scale = np.vstack(by_class).mean(axis=0), np.vstack(by_class).std(axis=0).clip(1e-6)
        tried = np.sort(rng.permutation(np.flatnonzero(held))[:_TRIAL_UTTERANCES])
        trials = training.inputs.subset(tried).map(
            lambda frames: frames.speech_values[np.linspace(0, frames.speech.sum() - 1, _TRIAL_FRAMES).astype(int)]
        )
        chosen = select_features(
            [(frames - centre) / scale for frames in by_class],
            (np.stack(list(trials)) - centre) / scale,
            np.searchsorted(present, labels[tried]),
            self.features,
            self.components,
        )
        samples = (_sample(training, labels == label, _CLASS_FRAMES)[:, chosen] for label in present)
        gmms = ClassGmms.of([_trained(frames, [self.components], False, training.seed)[0] for frames in samples])
        self._keep(gmms.to_matrix(), class_flags(training), np.array(chosen, np.float32))

    def _prepare(self) -> None:
        self._gmms, self._chosen = ClassGmms.from_matrix(self.matrices[0], False), self.matrices[2][0].astype(int)

    def apply(self, value: Frames) -> Array:
        return every_class(self._gmms.mean_log_likelihoods(value.speech_values[:, self._chosen]), self.matrices[1])


@dataclass
class FrameSvm(FrameScorer):
    """An RBF SVM on `frames` random, standardised frames of each utterance. A test utterance's frames vote."""

    files = ("vectors.mat", "coefficients.mat", "moments.mat", "classes.mat")
    frames: int = 10
    cost: float = 1.0

    def fit(self, training: Training) -> None:
        from sklearn.svm import SVC

        rng = np.random.default_rng(training.seed)
        drawn = [
            rng.choice(each.speech_values, min(self.frames, each.speech.sum()), replace=False)
            for each in training.inputs
        ]
        kept = np.sort(rng.permutation(sum(map(len, drawn)))[:_MOST_SVM_FRAMES])
        frames, labels = np.vstack(drawn)[kept], np.repeat(np.asarray(training.labels), list(map(len, drawn)))[kept]
        moments = np.array([frames.mean(axis=0), frames.std(axis=0).clip(1e-6)])
        frames = (frames - moments[0]) / moments[1]
        with fitting(self):
            svm = SVC(C=self.cost, gamma="auto", class_weight="balanced" if training.balanced else None).fit(
                frames, labels
            )
        flags = np.isin(np.arange(training.classes), labels).astype(np.float32)
        self._keep(frames[svm.support_], pair_coefficients(svm).astype(np.float32), moments, flags)

    def _prepare(self) -> None:
        """So that one product with `[x, x'x, 1]` gives the kernel's exponents."""
        vectors = self.matrices[0]
        columns = np.column_stack([2 * vectors, -np.ones(len(vectors)), -np.vecdot(vectors, vectors)])
        self._exponents = np.ascontiguousarray(columns.T / vectors.shape[1], np.float32)
        self._weights = np.ascontiguousarray(self.matrices[1][:, :-1].T)

    def apply(self, value: Frames) -> Array:
        _, coefficients, (centre, scale), flags = self.matrices
        frames, classes = (value.speech_values - centre) / scale, int(flags.sum())
        expanded = np.column_stack([frames, np.vecdot(frames, frames), np.ones(len(frames), np.float32)])
        decisions = [
            CPU.exponentials(expanded[block] @ self._exponents, LOWEST_EXPONENT) @ self._weights + coefficients[:, -1]
            for block in blocks(len(frames), 128)
        ]
        return every_class(
            np.bincount(pair_votes(np.vstack(decisions), classes).argmax(axis=1), minlength=classes) / len(frames),
            flags,
        )
