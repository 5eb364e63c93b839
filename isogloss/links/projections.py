"""Links from vectors to vectors."""

import logging
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from isogloss.arrays import MOST_FOR_GRAM, Array
from isogloss.backends.affine import affine, transformed
from isogloss.backends.lengths import unit_length
from isogloss.errors import InputError
from isogloss.links.base import Link, Role, Training
from isogloss.links.fitting import MatrixLink, class_count, priors, require_spread, shrinkage_from

log = logging.getLogger(__name__)

_FEWEST_NCA_STEPS = 3


@dataclass
class LengthNormalisation(Link):
    """Scales each vector to length 1."""

    role = Role.PROJECTION
    ignores_axes = True

    def apply(self, value: Array) -> Array:
        return unit_length(value)

    def pulled_back(self, weights: Array, value: Array) -> Array:
        return weights / (np.linalg.norm(value) or 1)


class Projection(MatrixLink):
    role = Role.PROJECTION
    files = ("transform.mat",)
    dim: int  # 0 is one fewer than the classes

    def wanted_dim(self, training: Training) -> int:
        most = min(class_count(training) - 1, training.inputs.shape[1])
        if self.dim > most:
            raise InputError(
                f"{self.name}: {class_count(training)} classes give {most} dimensions at most; ask for fewer"
            )
        return self.dim or most

    def fit(self, training: Training) -> None:
        super().fit(training)
        if len(self.matrix) < self.wanted_dim(training):
            log.warning("%s keeps %d dimensions: the class means span no more", self.name, len(self.matrix))


@dataclass
class Lda(Projection):
    """Linear discriminant analysis with no shrinkage, as `ivector-compute-lda.py`, where the classes vary."""

    dim: int = 0

    def _learn(self, training: Training) -> Array:
        from isogloss.backends.scatter import class_means, lda, varying_axes

        dim = self.wanted_dim(training)
        require_spread(self, training, "rlda/ridge")
        vectors, classes = (
            training.inputs.astype(np.float64),
            np.unique(np.asarray(training.labels), return_inverse=True)[1],
        )
        whitened = vectors @ (axes := varying_axes(vectors, classes))
        if np.ptp(class_means(whitened, classes), axis=0).max(initial=0) < 1e-8:
            raise InputError(
                f"cannot fit {self.name}: the classes differ only where none of them varies, or not at all. Use rlda"
            )
        matrix = lda(whitened, classes, dim, priors=priors(training))
        return np.column_stack([matrix[:, :-1] @ axes.T, matrix[:, -1]]).astype(np.float32)


@dataclass
class RegularisedLda(Projection):
    """LDA with Friedman's shrinkages: towards a scaled identity, and of the classes towards the pooled covariance."""

    shrinkage: str = "auto"
    pooling: float = 0.5
    dim: int = 0

    def attach(self, previous: Link | None, rate: int) -> None:
        shrinkage_from(self.shrinkage)

    def _learn(self, training: Training) -> Array:
        from isogloss.backends.projections import RegularizedLDA

        rlda = RegularizedLDA(
            self.wanted_dim(training), shrinkage_from(self.shrinkage), self.pooling, training.balanced
        )
        rlda.fit(training.inputs, np.asarray(training.labels))
        return affine(rlda.components_, rlda.mean_)


@dataclass
class Sda(Projection):
    """Semi-supervised discriminant analysis, with a graph of the training vectors alone."""

    neighbours: int = 5
    weight: float = 1.0
    shrinkage: str = "auto"
    dim: int = 0

    def attach(self, previous: Link | None, rate: int) -> None:
        shrinkage_from(self.shrinkage)

    def _learn(self, training: Training) -> Array:
        from isogloss.backends.projections import SemiSupervisedDA

        sda = SemiSupervisedDA(
            self.wanted_dim(training), self.neighbours, self.weight, shrinkage_from(self.shrinkage), training.balanced
        )
        sda.fit(training.inputs, np.asarray(training.labels), training.unlabelled)
        return affine(sda.components_, sda.mean_)


@dataclass
class TransductiveSda(Sda):
    """SDA as published, with the test vectors in its graph. Such systems join only the `sda-transductive` row."""

    transductive = True


@dataclass
class Nca(Projection):
    """Neighbourhood components analysis."""

    iterations: int = 50
    dim: int = 0

    def _learn(self, training: Training) -> Array:
        from sklearn.neighbors import NeighborhoodComponentsAnalysis

        vectors, labels = training.inputs, np.asarray(training.labels)
        # It compares every pair of vectors. A large set is dealt into batches, which share out the iterations.
        count = math.ceil(len(vectors) / MOST_FOR_GRAM)
        order = np.argsort(labels, kind="stable") if count > 1 else np.arange(len(vectors))
        steps = max(self.iterations // count, min(self.iterations, _FEWEST_NCA_STEPS))
        nca = NeighborhoodComponentsAnalysis(
            self.wanted_dim(training), warm_start=True, max_iter=steps, random_state=training.seed
        )
        for batch in range(count):
            nca.fit(vectors[order[batch::count]], labels[order[batch::count]])
        return affine(nca.components_, vectors.mean(axis=0))


@dataclass
class Nap(MatrixLink):
    """Nuisance attribute projection: removes the `directions` in which speakers of one accent differ most."""

    role = Role.PROJECTION
    files = ("nuisance.mat",)
    ignores_axes = True
    directions: int = 8

    def _learn(self, training: Training) -> Array:
        from sklearn.utils.extmath import randomized_svd

        from isogloss.backends.scatter import class_means

        classes = np.unique(np.asarray(training.labels), return_inverse=True)[1]
        residuals = class_means(training.inputs, classes)[classes]
        np.subtract(training.inputs, residuals, out=residuals)
        count = max(1, min(self.directions, min(residuals.shape) // 4))  # a small corpus must keep most of what it has
        return randomized_svd(residuals, count, n_iter=3, random_state=training.seed)[2]

    def apply(self, value: Array) -> Array:
        nuisance = transformed(value, self.matrix) @ self.matrix
        return np.subtract(value, nuisance, out=nuisance)

    def pulled_back(self, weights: Array, value: Array) -> Array:
        return self.apply(weights)


@dataclass
class CorpusNap(Nap):
    """Removes the directions in which corpora differ, as the classes that they share show them.

    A corpus that shares only one class is moved onto another's in training, since that direction holds the class too.
    With one corpus, or no shared class, it does nothing.
    """

    directions: int = field(default=0, init=False)

    def adjusted(self, training: Training) -> Training:
        from isogloss.backends.scatter import lone_corpora

        if training.corpora is None:
            return training
        whole = training.everything
        listed = training.corpora if whole is None or whole.corpora is None else whole.corpora
        shifts, homes = lone_corpora(training.inputs, np.asarray(training.labels), training.corpora, listed.max() + 1)
        if not shifts.any():
            return training
        return replace(
            training,
            inputs=training.inputs - shifts[training.corpora],
            corpora=homes[training.corpora],
            everything=whole
            and replace(whole.by_rows(lambda block, rows: block - shifts[listed[rows]]), corpora=homes[listed]),
        )

    def _learn(self, training: Training) -> Array:
        from isogloss.backends.scatter import corpus_directions

        labels = np.asarray(training.labels)
        return corpus_directions(training.inputs, labels, 0 * labels if training.corpora is None else training.corpora)


@dataclass
class Standardisation(MatrixLink):
    """Gives every dimension mean 0 and variance 1, as LIBSVM's defaults expect."""

    role = Role.PROJECTION
    files = ("moments.mat",)

    def _learn(self, training: Training) -> Array:
        deviations = training.inputs.std(axis=0)
        return np.array([training.inputs.mean(axis=0), deviations + (1e-3 * deviations.mean() or 1)])

    def apply(self, value: Array) -> Array:
        return (value - self.matrix[0]) / self.matrix[1]

    def pulled_back(self, weights: Array, value: Array) -> Array:
        return weights / self.matrix[1]


@dataclass
class Pca(Projection):
    """The first `dim` principal components, or all that the training vectors span, with a mean variance of 1."""

    dim: int = 100

    def family(self) -> Hashable:
        return self.kind

    def fit(self, training: Training) -> None:
        self.fit_family([self], training)

    @classmethod
    def fit_family(cls, links: Sequence[Self], training: Training) -> None:
        from isogloss.backends.scatter import principal_axes

        centre = training.inputs.mean(axis=0)
        axes, variances = principal_axes(training.inputs - centre, max(link.dim for link in links), training.seed)
        for link in links:
            link.matrix = affine(axes[: link.dim] / np.sqrt(variances[: link.dim].mean()), centre)
