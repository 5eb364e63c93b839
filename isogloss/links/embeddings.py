"""Links from frames to statistics, and from statistics to one vector an utterance."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from isogloss.arrays import Array, blocks, log_softmax
from isogloss.backends.clusters import SoftClusters
from isogloss.errors import InputError
from isogloss.gmm.diagonal import DiagonalGmm
from isogloss.gmm.ivector_training import STARTS, train_extractor
from isogloss.gmm.model_files import read_extractor, read_gmm, write_extractor, write_gmm
from isogloss.gmm.statistics import Statistics, Summed
from isogloss.gmm.supervector import supervectors
from isogloss.gmm.ubm_training import SAMPLED_FRAMES, affordable_size, sample_frames, train_ladder
from isogloss.io.matrices import read_matrix, write_matrix
from isogloss.links.base import Frames, Link, Role, Training
from isogloss.links.front_ends import FrontEnd

_CENTROID_UTTERANCES = 200
_SHARED_FRAMES = 500
_CLUSTER_UTTERANCES, _CLUSTER_FRAMES = 600, 40_000


@dataclass
class Ubm(Link):
    """A universal background model. It is made smaller if the training speech cannot support its size."""

    role = Role.UBM
    files = ("final.dubm",)
    gaussians: int = 256
    iterations: int = 5
    stepwise: bool = True

    @property
    def summed(self) -> Summed | None:
        """How an utterance's frames become statistics, if not by the GMM's own posteriors."""
        return None

    def attach(self, previous: Link | None, rate: int) -> None:
        self.has_pitch = isinstance(previous, FrontEnd) and previous.pitch

    @property
    def trained_gaussians(self) -> int:
        return self.gmm.size

    def terms(self, frames: Array) -> tuple[Array, Array, Array]:
        """Posteriors, values and centres. A frame adds its posterior times its value less the centre to each offset."""
        precisions = 1 / self.gmm.variances
        logits = frames @ (self.gmm.means * precisions).T - frames**2 @ precisions.T / 2
        logits += np.log(self.gmm.weights) + (np.log(precisions) - self.gmm.means**2 * precisions).sum(axis=1) / 2
        return np.exp(log_softmax(logits)), frames, self.gmm.means

    def family(self) -> Hashable:
        return self.iterations, self.stepwise

    def fit(self, training: Training) -> None:
        self.fit_family([self], training)

    @classmethod
    def fit_family(cls, links: Sequence[Self], training: Training) -> None:
        frames = sample_frames(
            (utterance.speech_values for utterance in training.inputs), SAMPLED_FRAMES, training.seed
        )
        sizes = [affordable_size(link.gaussians, len(frames)) for link in links]
        ladder = {
            gmm.size: gmm for gmm in train_ladder(frames, sizes, links[0].iterations, links[0].stepwise, training.seed)
        }
        for link, size in zip(links, sizes, strict=True):
            link.gmm = ladder[size]

    def apply(self, value: Iterable[Frames]) -> Statistics:
        return Statistics.collect(self.gmm, (utterance.speech_values for utterance in value), self.summed)

    def save(self, directory: Path) -> None:
        write_gmm(directory / self.files[0], self.gmm)

    def load(self, directory: Path) -> None:
        self.gmm = read_gmm(directory / self.files[0])


@dataclass
class Centroids(Ubm):
    """A UBM of k-means centroids with equal weights and one shared, wide variance: `softness` times a cluster's own.

    On an encoder's frames it sends the sounds of new words to their nearest centroids, where EM's Gaussians do not.
    """

    iterations: int = field(default=0, init=False)
    stepwise: bool = field(default=True, init=False)
    softness: float = 8.0

    def attach(self, previous: Link | None, rate: int) -> None:
        super().attach(previous, rate)
        if not self.softness:
            raise InputError("softness should be above 0")

    @classmethod
    def fit_family(cls, links: Sequence[Self], training: Training) -> None:
        super().fit_family(links, replace(training, inputs=training.inputs.spread(_CENTROID_UTTERANCES)))
        for link in links:
            weights, means, within = link.gmm.weights, link.gmm.means, link.gmm.weights @ link.gmm.variances
            total = within + weights @ (means - weights @ means) ** 2
            variances = np.tile(link.softness * (within / total).mean() * total, (len(means), 1))
            link.gmm = DiagonalGmm(np.full(len(means), 1 / len(means)), means, variances)


@dataclass
class Residuals(Ubm):
    """Soft k-means clusters, whose statistics are of what is left of each frame once its mix of their means is gone.

    Less of the words remains than under `centroids`, so it does better on short clips of other words.
    """

    files = ("final.dubm", "means.mat")  # type: ignore[assignment]
    gaussians: int = 64
    iterations: int = field(default=0, init=False)
    stepwise: bool = field(default=True, init=False)
    softness: float = 20.0

    @classmethod
    def fit_family(cls, links: Sequence[Self], training: Training) -> None:
        utterances = (each.speech_values for each in training.inputs.spread(_CLUSTER_UTTERANCES))
        frames = sample_frames(utterances, _CLUSTER_FRAMES, training.seed)
        for link in links:
            link.clusters = found = SoftClusters.fit(frames, link.gaussians, link.softness, training.seed)
            count, centroids = len(found.centroids), found.centroids.astype(float)
            link.gmm = DiagonalGmm(np.full(count, 1 / count), centroids, np.full(centroids.shape, found.variance))

    @property
    def summed(self) -> Summed:
        def sums(frames: Array) -> Array:
            posteriors, residuals = self.clusters.residuals(frames)
            counts = posteriors.sum(axis=0, dtype=float)[:, None]
            return np.hstack([counts, posteriors.T @ residuals + counts * (self.gmm.means - self.gmm.centre)])

        return sums

    def terms(self, frames: Array) -> tuple[Array, Array, Array]:
        return *self.clusters.residuals(frames), np.zeros_like(self.gmm.means)

    def save(self, directory: Path) -> None:
        super().save(directory)
        write_matrix(directory / self.files[1], self.clusters.means)

    def load(self, directory: Path) -> None:
        super().load(directory)
        centroids, variance = self.gmm.means.astype(np.float32), float(self.gmm.variances[0, 0])
        self.clusters = SoftClusters(centroids, variance, read_matrix(directory / self.files[1]))


class Embedding(Link):
    role = Role.EMBEDDING

    def shares(self, weights: Array, frames: Frames, given: Any) -> Array | None:
        """Speech frames by rows of `weights`, if its vector is a sum over the frames. `given` is its own input."""
        return None

    @classmethod
    def worth_keeping(cls, links: Sequence[Self]) -> Sequence[Self]:
        """Of a family, the links from whose files the others can be had."""
        return links


@dataclass
class Ivector(Embedding):
    """I-vectors. With `of`, T is trained at that higher rank and cut down, so that one training serves many ranks."""

    files = ("final.ie",)
    table = "ivector"
    rank: int = 400
    iterations: int = 3
    start: str = "svd"
    of: int = 0

    def attach(self, previous: Link | None, rate: int) -> None:
        if self.start not in STARTS or 0 < self.of < self.rank:
            raise InputError(f"start should be one of {', '.join(STARTS)}, and of no less than the rank")
        if isinstance(previous, Residuals):
            raise InputError("it needs a GMM's own statistics: use ubm or centroids")
        if isinstance(previous, Ubm):
            self._ubm = previous

    def family(self) -> Hashable:
        return self.of or self.rank, self.iterations, self.start

    def fit(self, training: Training) -> None:
        self.fit_family([self], training)

    @classmethod
    def fit_family(cls, links: Sequence[Self], training: Training) -> None:
        first = links[0]
        whole = train_extractor(training.inputs, first.of or first.rank, first.iterations, first.start, training.seed)
        for link in links:
            link.extractor = whole.truncated(link.rank)

    def apply(self, value: Statistics) -> Array:
        return self.apply_family([self], value)[0]

    @classmethod
    def apply_family(cls, links: Sequence[Self], value: Statistics) -> list[Array]:
        return cls.worth_keeping(links)[0].extractor.extract(value, [link.rank for link in links])

    @classmethod
    def worth_keeping(cls, links: Sequence[Self]) -> Sequence[Self]:
        return [max(links, key=lambda link: link.rank)]

    def save(self, directory: Path) -> None:
        write_extractor(directory / self.files[0], self.extractor, self._ubm.gmm)

    def load(self, directory: Path) -> None:
        self.extractor = read_extractor(directory / self.files[0], self._ubm.gmm)


@dataclass
class Supervector(Embedding):
    """The shifts of the UBM's means under MAP adaptation, each scaled by its weight to `weight_power`.

    They are in units of each Gaussian's own deviation or, with `pooled`, of the mean over the Gaussians.
    """

    table = "supervector"
    is_wide = True
    relevance: float = 16.0
    weight_power: float = 0.5
    pooled: bool = False

    def apply(self, value: Statistics) -> Array:
        return supervectors(value, self.relevance, self.weight_power, self.pooled)

    def attach(self, previous: Link | None, rate: int) -> None:
        assert isinstance(previous, Ubm)
        self._ubm = previous

    def shares(self, weights: Array, frames: Frames, given: Statistics) -> Array:
        factors = self.apply(replace(given, offsets=np.ones_like(given.offsets))) / np.sqrt(given.ubm.variances).ravel()
        directions = (weights * factors).reshape(len(weights), given.ubm.size, -1).astype(np.float32)

        def of_block(block: Array) -> Array:
            posteriors, values, centres = self._ubm.terms(block)
            products = np.tensordot(values, directions, (1, 2)) - np.vecdot(directions, centres)
            return np.vecdot(products, posteriors[:, None])

        speech = frames.speech_values
        return np.vstack([of_block(speech[rows]) for rows in blocks(len(speech), _SHARED_FRAMES)])


@dataclass
class Pooling(Embedding):
    """The mean and the deviation of the speech frames, with no UBM: the usual way to use a speech encoder."""

    table = "pooled"
    follows = (Role.FRONT_END, Role.FRAME_TRANSFORM)

    def apply(self, value: Sequence[Frames]) -> Array:
        return np.array([np.append(each.speech_values.mean(axis=0), each.speech_values.std(axis=0)) for each in value])


@dataclass
class Mean(Embedding):
    """The mean of the speech frames."""

    table = "mean"
    follows = (Role.FRONT_END, Role.FRAME_TRANSFORM)

    def apply(self, value: Sequence[Frames]) -> Array:
        return np.array([each.speech_values.mean(axis=0) for each in value])

    def shares(self, weights: Array, frames: Frames, given: Any) -> Array:
        return frames.speech_values @ weights.T / frames.speech.sum()


@dataclass
class OwnVectors(Embedding):
    """The vectors of `--vectors`, such as x-vectors. It starts a chain, and cannot be part of a model."""

    table = "vectors"
    follows = (None,)
