"""The back ends that speaker and language recognition use on i-vectors and x-vectors."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from isogloss.arrays import MOST_FOR_GRAM, Array
from isogloss.backends.affine import affine, transformed
from isogloss.backends.lengths import unit_length
from isogloss.backends.plda import Plda
from isogloss.errors import InputError
from isogloss.evaluation.metrics import accuracy_weights
from isogloss.io.matrices import read_matrix, write_matrix
from isogloss.links.base import Link, Role, Training
from isogloss.links.classifiers import LinearClassifier
from isogloss.links.fitting import MatrixLink, all_classes, fitting


def _by_class(training: Training) -> tuple[Array, Array]:
    """Each vector's place among the classes that training has, and their means."""
    from isogloss.backends.scatter import class_means

    classes = np.unique(np.asarray(training.labels), return_inverse=True)[1]
    return classes, class_means(training.inputs, classes).astype(np.float64)


def _require_narrow(link: Link, training: Training) -> None:
    if (dim := training.inputs.shape[1]) > MOST_FOR_GRAM:
        raise InputError(f"{link.name} takes {MOST_FOR_GRAM} dimensions at most, not {dim}: put pca or rlda before it")


def _within(link: Link, training: Training, shrinkage: float) -> tuple[Array, Array]:
    """The class means, and the covariance about them."""
    from isogloss.backends.scatter import shrunk

    _require_narrow(link, training)
    if shrinkage > 1:
        raise InputError(f"{link.name}: shrinkage should be from 0 to 1")
    classes, means = _by_class(training)
    residuals = training.inputs - means[classes]
    return means, shrunk((residuals.T * accuracy_weights(classes, training.balanced)) @ residuals, shrinkage)


@dataclass
class Wccn(MatrixLink):
    """Within-class covariance normalisation: centres the vectors, and whitens their spread within the classes."""

    role = Role.PROJECTION
    files = ("transform.mat",)
    shrinkage: float = 0.1

    def _learn(self, training: Training) -> Array:
        means, within = _within(self, training, self.shrinkage)
        return affine(np.linalg.inv(np.linalg.cholesky(within)), means.mean(axis=0))


@dataclass
class Gaussian(LinearClassifier):
    """The Gaussian back end: each class's log-likelihood under one shared covariance, with no priors."""

    shrinkage: float = 0.0

    def _rows(self, training: Training) -> Array:
        means, within = _within(self, training, self.shrinkage)
        weights = np.linalg.solve(within, means.T).T
        return np.column_stack([weights, -np.vecdot(weights, means) / 2])


@dataclass
class Cosine(LinearClassifier):
    """The cosine of the angle to each class's mean direction."""

    ignores_axes = True

    def _rows(self, training: Training) -> Array:
        means = _by_class(replace(training, inputs=unit_length(training.inputs)))[1]
        return np.pad(unit_length(means), ((0, 0), (0, 1)))

    def apply(self, value: Array) -> Array:
        return transformed(unit_length(value), self.matrix)


@dataclass
class PldaScoring(Link):
    """PLDA with the classes as its speakers, each enrolled by its mean. Its file `plda` is Kaldi's.

    It scores as with `--normalize-length=false`: the means of a few classes span too little to be normalised.
    """

    role = Role.CLASSIFIER
    files = ("plda", "means.mat")
    iterations: int = 10

    def fit(self, training: Training) -> None:
        _require_narrow(self, training)
        classes, means = _by_class(training)
        with fitting(self):
            # EM starts from unit covariances, so it needs vectors on that scale, as Kaldi's recipes give it.
            scale = float(np.sqrt(np.mean(np.square(training.inputs, dtype=float)))) or 1.0
            found = Plda.fit(training.inputs / scale, classes, self.iterations)
        self.plda = Plda(found.mean * scale, found.transform / scale, found.psi)
        counts = np.bincount(np.asarray(training.labels), minlength=training.classes)
        self.means = np.zeros((training.classes, means.shape[1] + 1), np.float32)  # the last column is the count
        self.means[counts > 0] = np.column_stack([means, counts[counts > 0]])

    def apply(self, value: Array) -> Array:
        present = np.flatnonzero(self.means[:, -1])
        counts, tests = self.means[present, -1:], self.plda.projected(value, normalise=False)
        enrolled = self.plda.projected(self.means[present, :-1], normalise=False)
        scores = [self.plda.log_ratios(mean, count, tests) for mean, count in zip(enrolled, counts, strict=True)]
        return all_classes(np.column_stack(scores), present, len(self.means))

    def save(self, directory: Path) -> None:
        self.plda.write(directory / self.files[0])
        write_matrix(directory / self.files[1], self.means)

    def load(self, directory: Path) -> None:
        self.plda, self.means = Plda.read(directory / self.files[0]), read_matrix(directory / self.files[1])
