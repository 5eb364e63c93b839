"""Links from vectors to vectors, and from vectors to class scores.

scikit-learn fits them. What it learns is kept as plain matrices, so a model loads with no pickle, and
a linear one without importing scikit-learn at all.
"""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from isogloss.arrays import Array
from isogloss.backends.affine import affine, transformed
from isogloss.backends.lengths import unit_length
from isogloss.errors import InputError
from isogloss.files import read_json, to_json, write_text
from isogloss.kaldi.model_files import read_matrix, write_matrix
from isogloss.links.base import Link, Role, Training

log = logging.getLogger(__name__)


def _class_count(training: Training) -> int:
    return len(np.unique(np.asarray(training.labels)))


def _priors(training: Training) -> Array | None:
    return np.full(_class_count(training), 1 / _class_count(training)) if training.balanced else None


def _share(text: str) -> float | str:
    try:
        if text == "auto" or 0 <= float(text) <= 1:
            return text if text == "auto" else float(text)
    except ValueError:
        pass
    raise InputError(f"shrinkage should be auto or a number from 0 to 1, not {text}")


@contextmanager
def _fitting(link: Link) -> Iterator[None]:
    """scikit-learn's refusals are about the data, so they become messages. Its notes on collinearity are expected."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (ValueError, np.linalg.LinAlgError) as error:
        raise InputError(f"cannot fit {link.name}: {error}") from None


def _all_classes(scores: Array, present: Array, classes: int) -> Array:
    """Scores with a column for every class. One that training lacked comes last."""
    if len(present) == classes:
        return scores
    lowest = scores.min(axis=1, keepdims=True)
    filled = np.repeat(lowest - 1e-3 * (abs(lowest) + 1), classes, axis=1)
    filled[:, present] = scores
    return filled


@dataclass
class LengthNormalisation(Link):
    """Scales each vector to length 1."""

    role = Role.PROJECTION

    def apply(self, value: Array) -> Array:
        return unit_length(value)


class _Matrix(Link):
    """A link that learns one matrix, and by default applies it as an affine map."""

    matrix: Array

    def _learn(self, training: Training) -> Array:
        raise NotImplementedError

    def fit(self, training: Training) -> None:
        with _fitting(self):
            self.matrix = self._learn(training).astype(np.float32)

    def apply(self, value: Array) -> Array:
        return transformed(value, self.matrix)

    def save(self, directory: Path) -> None:
        write_matrix(directory / self.files[0], self.matrix)

    def load(self, directory: Path) -> None:
        self.matrix = read_matrix(directory / self.files[0])


class Projection(_Matrix):
    role = Role.PROJECTION
    files = ("transform.mat",)
    dim: int  # 0 is one fewer than the classes

    def _dim(self, training: Training) -> int:
        most = min(_class_count(training) - 1, training.inputs.shape[1])
        if self.dim > most:
            raise InputError(
                f"{self.name}: {_class_count(training)} classes give {most} dimensions at most; ask for fewer"
            )
        return self.dim or most

    def fit(self, training: Training) -> None:
        super().fit(training)
        if len(self.matrix) < self._dim(training):
            log.info("%s keeps %d dimensions: the class means span no more", self.name, len(self.matrix))


@dataclass
class Lda(Projection):
    """Linear discriminant analysis, with no shrinkage."""

    dim: int = 0

    def _learn(self, training: Training) -> Array:
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        dim = self._dim(training)
        lda = LinearDiscriminantAnalysis(priors=_priors(training)).fit(
            training.inputs.astype(np.float64), training.labels
        )
        return affine(lda.scalings_[:, :dim].T, lda.xbar_)


@dataclass
class RegularisedLda(Projection):
    """LDA with Friedman's shrinkages: towards a scaled identity, and of the classes towards the pooled covariance."""

    shrinkage: str = "auto"
    pooling: float = 0.5
    dim: int = 0

    def attach(self, previous: Link | None, rate: int) -> None:
        _share(self.shrinkage)

    def _learn(self, training: Training) -> Array:
        from isogloss.backends.projections import RegularizedLDA

        rlda = RegularizedLDA(self._dim(training), _share(self.shrinkage), self.pooling, training.balanced)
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
        _share(self.shrinkage)

    def _learn(self, training: Training) -> Array:
        from isogloss.backends.projections import SemiSupervisedDA

        sda = SemiSupervisedDA(
            self._dim(training), self.neighbours, self.weight, _share(self.shrinkage), training.balanced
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

        nca = NeighborhoodComponentsAnalysis(self._dim(training), max_iter=self.iterations, random_state=training.seed)
        return affine(nca.fit(training.inputs, training.labels).components_, training.inputs.mean(axis=0))


@dataclass
class Nap(_Matrix):
    """Nuisance attribute projection: removes the `directions` in which speakers of one accent differ most."""

    role = Role.PROJECTION
    files = ("nuisance.mat",)
    directions: int = 8

    def _learn(self, training: Training) -> Array:
        from sklearn.utils.extmath import randomized_svd

        from isogloss.backends.scatter import class_means

        classes = np.unique(np.asarray(training.labels), return_inverse=True)[1]
        residuals = training.inputs - class_means(training.inputs, classes)[classes]
        count = max(1, min(self.directions, min(residuals.shape) // 4))  # a small corpus must keep most of what it has
        return randomized_svd(residuals, count, n_iter=3, random_state=training.seed)[2]

    def apply(self, value: Array) -> Array:
        return value - transformed(value, self.matrix) @ self.matrix


class LinearClassifier(_Matrix):
    role = Role.CLASSIFIER
    files = ("classifier.mat",)

    def _estimator(self, training: Training) -> Any:
        raise NotImplementedError

    def _adjusted(self, rows: Array) -> Array:
        return rows

    def _learn(self, training: Training) -> Array:
        fitted = self._estimator(training).fit(training.inputs, training.labels)
        rows = np.column_stack([np.atleast_2d(fitted.coef_), fitted.intercept_])
        rows = self._adjusted(np.vstack([-rows, rows]) / 2 if len(rows) == 1 else rows)
        if len(rows) == training.classes:
            return rows
        # A class that training lacked scores just under the mean of the others, so it never wins.
        matrix = np.tile(rows.mean(axis=0), (training.classes, 1))
        matrix[:, -1] -= 1e-3
        matrix[fitted.classes_] = rows
        return matrix


@dataclass
class LdaClassifier(LinearClassifier):
    """The LDA classifier: Gaussian classes with one covariance, which `shrinkage` moves towards the identity."""

    shrinkage: str = "0"

    def attach(self, previous: Link | None, rate: int) -> None:
        _share(self.shrinkage)

    def _estimator(self, training: Training) -> Any:
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        shrinkage = _share(self.shrinkage) or None
        return LinearDiscriminantAnalysis("lsqr" if shrinkage else "svd", shrinkage, _priors(training))


@dataclass
class Ridge(LinearClassifier):
    """Ridge regression on the classes, with `alpha` relative to the total variance.

    With `level`, every class's weights get the same length. A small class's are shorter, and would seldom win.
    """

    alpha: float = 0.5
    level: bool = True

    def _adjusted(self, rows: Array) -> Array:
        rows = rows - rows.mean(axis=0)
        return rows / np.linalg.norm(rows[:, :-1], axis=1, keepdims=True).clip(1e-12) if self.level else rows

    def _estimator(self, training: Training) -> Any:
        from sklearn.linear_model import RidgeClassifier

        variance = float(training.inputs.var(axis=0).sum()) or 1.0
        return RidgeClassifier(self.alpha * variance, class_weight="balanced" if training.balanced else None)


class RefittedClassifier(Link):
    """A classifier that is no single matrix. Its training vectors are saved, and loading fits it again."""

    role = Role.CLASSIFIER
    files = ("vectors.mat", "labels.json")

    def _estimator(self, training: Training) -> Any:
        raise NotImplementedError

    def fit(self, training: Training) -> None:
        self._training = training
        with _fitting(self):
            self._fitted = self._estimator(training).fit(training.inputs.astype(np.float64), training.labels)

    def apply(self, value: Array) -> Array:
        from isogloss.backends.iterative import class_scores

        with _fitting(self):
            return _all_classes(class_scores(self._fitted, value), self._fitted.classes_, self._training.classes)

    def save(self, directory: Path) -> None:
        training = self._training
        write_matrix(directory / self.files[0], training.inputs)
        described = {
            "labels": np.asarray(training.labels).tolist(),
            "classes": training.classes,
            "balanced": training.balanced,
        }
        write_text(directory / self.files[1], to_json(described))

    def load(self, directory: Path) -> None:
        self.fit(Training(read_matrix(directory / self.files[0]), **read_json(directory / self.files[1])))


@dataclass
class QdaClassifier(RefittedClassifier):
    """The QDA classifier. A little `shrinkage` lets a class have fewer vectors than dimensions."""

    shrinkage: float = 0.1

    def _estimator(self, training: Training) -> Any:
        from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

        return QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=self.shrinkage, priors=_priors(training), tol=0)


@dataclass
class Svm(RefittedClassifier):
    """A support vector machine, with LIBSVM's defaults. `kernel` is linear or rbf."""

    kernel: str = "linear"
    cost: float = 1.0

    def attach(self, previous: Link | None, rate: int) -> None:
        if self.kernel not in ("linear", "rbf"):
            raise InputError("the kernel should be linear or rbf")

    def _estimator(self, training: Training) -> Any:
        from sklearn.svm import SVC

        return SVC(
            C=self.cost, kernel=self.kernel, gamma="auto", class_weight="balanced" if training.balanced else None
        )


@dataclass
class NearestNeighbours(RefittedClassifier):
    """The vote of the nearest training vectors."""

    neighbours: int = 1

    def _estimator(self, training: Training) -> Any:
        from sklearn.neighbors import KNeighborsClassifier

        return KNeighborsClassifier(self.neighbours)


@dataclass
class IterativeLda(RefittedClassifier):
    """Iterative LDA, which refits its own projection. `method` 1 answers the survivor, and 2 the class most often first."""

    method: int = 2

    def attach(self, previous: Link | None, rate: int) -> None:
        if self.method not in (1, 2):
            raise InputError("the method should be 1 or 2")

    def _classifier(self, training: Training) -> Any:
        return None

    def _estimator(self, training: Training) -> Any:
        from isogloss.backends.iterative import METHODS, IterativeDiscriminant

        return IterativeDiscriminant(None, self._classifier(training), METHODS[self.method - 1], training.balanced)


@dataclass
class IterativeQda(IterativeLda):
    """The same as `iterative_lda`, with the QDA classifier."""

    def _classifier(self, training: Training) -> Any:
        return QdaClassifier()._estimator(training)
