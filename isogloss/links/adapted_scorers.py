"""The thesis's systems I to IV, which adapt a UBM to each accent."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from isogloss.arrays import Array
from isogloss.backends.affine import transformed
from isogloss.backends.kernels import Gram, check_kernel, pair_coefficients, pair_votes
from isogloss.errors import InputError
from isogloss.features.prosody import SEGMENT_FRAMES, tilts
from isogloss.gmm.adaptation import AdaptedGmms, adapted_shifts, shortlists
from isogloss.links.base import Frames, Link, Role, Training
from isogloss.links.embeddings import Ubm
from isogloss.links.fitting import fitting
from isogloss.links.frame_scorers import FrameScorer, class_flags, every_class

_MOST_CONTEXTS = 64


class AdaptedScorer(FrameScorer):
    follows = (Role.UBM,)

    def attach(self, previous: Link | None, rate: int) -> None:
        assert isinstance(previous, Ubm)
        self._ubm = previous

    def fit(self, training: Training) -> None:
        self.fit_family([self], training)

    def apply(self, value: Frames) -> Array:
        return self.apply_family([self], value)[0]


@dataclass
class Map(AdaptedScorer):
    """GMM-UBM: the UBM's means adapted to each accent, scored on its `best` components of each frame.

    With more than one of `contexts`, each accent has a GMM for each kind of pitch movement, and the UBM must
    follow a front end with pitch=true.
    """

    files = ("shifts.mat", "contexts.mat", "classes.mat")
    contexts: int = 1
    relevance: float = 16.0
    best: int = 5

    def attach(self, previous: Link | None, rate: int) -> None:
        super().attach(previous, rate)
        if self.contexts > 1 and not self._ubm.has_pitch:
            raise InputError("contexts need pitch: put the UBM straight after a front end such as sdc-pitch=true")
        if self.contexts > _MOST_CONTEXTS:
            raise InputError(f"there can be {_MOST_CONTEXTS} contexts at most")

    def family(self) -> Hashable:
        return self.best

    def _codebook(self, vectors: Array, seed: int) -> Array:
        """The prosodic vectors' deviations, then a centroid for each context in those units."""
        if self.contexts == 1:
            return np.ones((2, 3), np.float32)
        from sklearn.cluster import KMeans

        scale = vectors.std(axis=0).clip(1e-6)
        with fitting(self):
            clusters = KMeans(min(self.contexts, len(vectors)), n_init=1, random_state=seed).fit(vectors / scale)
        return np.vstack([scale, clusters.cluster_centers_])

    @staticmethod
    def _contexts(codebook: Array, frames: Frames) -> Array:
        """The number of each speech frame's prosodic context."""
        if frames.pitch is None or len(codebook) == 2:
            return np.zeros(frames.speech.sum(), np.intp)
        nearest = np.square(tilts(frames.pitch)[:, None] / codebook[0] - codebook[1:]).sum(axis=2).argmin(axis=1)
        return nearest[np.flatnonzero(frames.speech) // SEGMENT_FRAMES]

    @classmethod
    def fit_family(cls, links: Sequence[Self], training: Training) -> None:
        ubm, (present, labels) = links[0]._ubm.gmm, np.unique(np.asarray(training.labels), return_inverse=True)
        vectors = np.zeros((0, 3))
        if any(link.contexts > 1 for link in links):
            vectors = np.vstack(list(training.inputs.map(lambda frames: tilts(frames.pitch))))
        for link in links:
            codebook = link._codebook(vectors, training.seed)
            sums = np.zeros((len(codebook) - 1, len(present), ubm.size, 1 + ubm.dim))

            def by_context(frames: Frames, codebook: Array = codebook) -> list[tuple[int, Array]]:
                contexts, voiced = cls._contexts(codebook, frames), frames.speech_values
                return [(each, ubm.moments(voiced[contexts == each], 1)[0]) for each in np.unique(contexts)]

            for label, parts in zip(labels, training.inputs.map(by_context), strict=True):
                for context, part in parts:
                    sums[context, label] += part
            link._keep(adapted_shifts(ubm, sums, link.relevance).reshape(-1, ubm.dim), codebook, class_flags(training))

    def _prepare(self) -> None:
        ubm, (shifts, codebook, _) = self._ubm.gmm, self.matrices
        self._gmms = AdaptedGmms(ubm, shifts.reshape(len(codebook) - 1, -1, ubm.size, ubm.dim))

    @classmethod
    def apply_family(cls, links: Sequence[Self], value: Frames) -> list[Array]:
        parts, scores = shortlists(links[0]._ubm.gmm, value.speech_values, links[0].best), []
        for link in links:
            contexts = cls._contexts(link.matrices[1], value)
            ratios = [link._gmms.log_likelihood_ratios(part, contexts[part.rows]) for part in parts]
            scores.append(every_class(np.sum(ratios, axis=0) / len(contexts), link.matrices[2]))
        return scores


@dataclass
class ClassSvm(AdaptedScorer):
    """An SVM trained on one supervector an accent, and given an utterance's. `kernel` is linear, rbf or poly."""

    files = ("supervectors.mat", "classes.mat")
    kernel: str = "linear"
    degree: int = 3
    relevance: float = 16.0

    def attach(self, previous: Link | None, rate: int) -> None:
        super().attach(previous, rate)
        check_kernel(self.kernel)

    def family(self) -> Hashable:
        return self.relevance

    def _supervector(self, sums: Array) -> Array:
        """The adapted means themselves, about the UBM's centre and in units of its deviations."""
        ubm = self._ubm.gmm
        return ((ubm.means - ubm.centre + adapted_shifts(ubm, sums, self.relevance)) / np.sqrt(ubm.variances)).ravel()

    def _sums(self, frames: Frames) -> Array:
        return self._ubm.gmm.moments(frames.speech_values, 1)[0]

    @classmethod
    def fit_family(cls, links: Sequence[Self], training: Training) -> None:
        first, labels = links[0], np.asarray(training.labels)
        sums = (
            sum(training.inputs.subset(np.flatnonzero(labels == label)).map(first._sums)) for label in np.unique(labels)
        )
        supervectors = np.array([first._supervector(np.asarray(each)) for each in sums])
        for link in links:
            link._keep(supervectors, class_flags(training))

    def _prepare(self) -> None:
        from sklearn.svm import SVC

        kernel = Gram.of(self.matrices[0], self.matrices[0]).kernel(self.kernel, self.degree)
        with fitting(self):
            # The kernel's values lie close together, and LIBSVM's own tolerance would stop it before its first step.
            svm = SVC(kernel="precomputed", tol=1e-9).fit(kernel, np.arange(len(kernel)))
        self._pairs = pair_coefficients(svm)

    @classmethod
    def apply_family(cls, links: Sequence[Self], value: Frames) -> list[Array]:
        first = links[0]
        gram = Gram.of(first._supervector(first._sums(value))[None], first.matrices[0])
        decisions = (transformed(gram.kernel(link.kernel, link.degree), link._pairs) for link in links)
        return [every_class(pair_votes(each, len(first.matrices[0]))[0], first.matrices[1]) for each in decisions]
