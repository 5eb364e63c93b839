"""Links from vectors to class scores."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from isogloss.arrays import MOST_FOR_GRAM, Array
from isogloss.backends.affine import transformed
from isogloss.backends.held_out import left_out_scores
from isogloss.backends.kernels import Gram, check_kernel
from isogloss.backends.large import IterativeRidge, total_variance
from isogloss.errors import InputError
from isogloss.evaluation.metrics import accuracy_weights
from isogloss.io.files import read_json, to_json, write_text
from isogloss.io.matrices import read_matrix, write_matrix
from isogloss.links.base import Link, Role, Training
from isogloss.links.fitting import MatrixLink, all_classes, fitting, priors, require_spread, shrinkage_from

_SHORTEST_FOR_GRAM = 1024


class LinearClassifier(MatrixLink):
    role = Role.CLASSIFIER
    files = ("classifier.mat",)

    def _estimator(self, training: Training) -> Any:
        raise NotImplementedError

    def _fitted(self, training: Training) -> Any:
        return self._estimator(training).fit(training.inputs, training.labels)

    def _rows(self, training: Training) -> Array:
        """The weights and the intercept of each class that training has."""
        fitted = self._fitted(training)
        rows = np.column_stack([np.atleast_2d(fitted.coef_), fitted.intercept_])
        return np.vstack([-rows, rows]) / 2 if len(rows) == 1 else rows

    def _adjusted(self, rows: Array, training: Training) -> Array:
        return rows

    def _learn(self, training: Training) -> Array:
        rows = self._adjusted(self._rows(training), training)
        if len(rows) == training.classes:
            return rows
        # A class that training lacked scores just under the mean of the others, so it never wins.
        matrix = np.tile(rows.mean(axis=0), (training.classes, 1))
        matrix[:, -1] -= 1e-3
        matrix[np.unique(np.asarray(training.labels))] = rows
        return matrix


@dataclass
class LdaClassifier(LinearClassifier):
    """The LDA classifier: Gaussian classes with one covariance, which `shrinkage` moves towards the identity."""

    shrinkage: str = "0"

    def attach(self, previous: Link | None, rate: int) -> None:
        shrinkage_from(self.shrinkage)

    def _estimator(self, training: Training) -> Any:
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        shrinkage = shrinkage_from(self.shrinkage) or None
        require_spread(self, training, "ridge or knn")
        return LinearDiscriminantAnalysis("lsqr" if shrinkage else "svd", shrinkage, priors(training))


@dataclass
class Ridge(LinearClassifier):
    """Ridge regression on the classes, with `alpha` relative to the total variance.

    With `level`, every class's weights get the same length. A small class's are shorter, and would seldom win.
    With `norm` mean, each class's score is centred on that of left-out vectors, since the fit sets a small class's
    too low. With z, it is divided by the deviation of other classes' left-out vectors too, in place of `level`.
    """

    ignores_axes = True
    alpha: float = 0.5
    level: bool = True
    norm: str = "none"

    def attach(self, previous: Link | None, rate: int) -> None:
        if self.norm not in ("none", "mean", "z"):
            raise InputError("norm should be none, mean or z")

    def _penalty(self, training: Training) -> float:
        return self.alpha * (total_variance(training.inputs) or 1.0)

    def _left_out(self, training: Training) -> tuple[Array, Array]:
        """Scores of vectors that the fit did not see, and their classes. Of a large set, they are a fifth's."""
        vectors, classes = training.inputs, np.unique(np.asarray(training.labels), return_inverse=True)[1]
        if len(vectors) <= MOST_FOR_GRAM:
            weights = len(vectors) * accuracy_weights(classes, training.balanced)
            scores = left_out_scores(vectors, classes, weights, self._penalty(training))
            return scores / 2 if scores.shape[1] == 2 else scores, classes  # as in `_rows`
        # The end of each class, where a speaker's utterances lie together.
        members = (np.flatnonzero(classes == number) for number in range(classes.max() + 1))
        out = np.concatenate([own[len(own) - len(own) // 5 :] for own in members])
        kept = np.setdiff1d(np.arange(len(vectors)), out)
        rows = self._rows(replace(training, inputs=vectors[kept], labels=classes[kept], everything=None))
        return transformed(vectors[out], rows), classes[out]

    def _adjusted(self, rows: Array, training: Training) -> Array:
        rows = rows - rows.mean(axis=0)
        scales = np.linalg.norm(rows[:, :-1], axis=1) if self.level else np.ones(len(rows))
        if self.norm != "none":
            scores, classes = self._left_out(training)
            scores, shares = scores - scores.mean(axis=1, keepdims=True), accuracy_weights(classes, training.balanced)
            rows[:, -1] -= shares @ scores
            if self.norm == "z":
                others = shares[:, None] * (classes[:, None] != np.arange(len(rows))) + 1e-12
                squares = (scores - np.average(scores, 0, others)) ** 2
                scales = np.sqrt(np.average(squares, 0, others))
                scales = scales.clip(scales.mean() / 2)  # a few vectors can agree by chance
        return rows / scales[:, None].clip(1e-12)

    def _fitted(self, training: Training) -> Any:
        if training.everything:
            return IterativeRidge(self._penalty(training), training.balanced).fit_batches(training.everything)
        return super()._fitted(training)

    def _estimator(self, training: Training) -> Any:
        alpha = self._penalty(training)
        if min(training.inputs.shape) > MOST_FOR_GRAM:
            return IterativeRidge(alpha, training.balanced)
        from sklearn.linear_model import RidgeClassifier

        return RidgeClassifier(alpha, class_weight="balanced" if training.balanced else None)


@dataclass
class Logistic(LinearClassifier):
    """Logistic regression. A lower `cost` keeps the weights smaller.

    A `normalizer` takes its place. It is Kaldi's, for vectors as long as the root of their dimension.
    """

    cost: float = 1.0
    normalizer: float = 0.0

    def _estimator(self, training: Training) -> Any:
        from sklearn.linear_model import LogisticRegression

        cost, vectors = self.cost, training.inputs
        if self.normalizer:
            cost = vectors.shape[1] / (self.normalizer * float(np.vecdot(vectors, vectors).sum()))
        return LogisticRegression(C=cost, class_weight="balanced" if training.balanced else None, max_iter=500)


class RefittedClassifier(Link):
    """A classifier that is no single matrix. Its training vectors are saved, and loading fits it again."""

    role = Role.CLASSIFIER
    files = ("vectors.mat", "labels.json")

    def _estimator(self, training: Training) -> Any:
        raise NotImplementedError

    def _fit(self, training: Training, inputs: Array) -> None:
        self._training = training
        with fitting(self):
            self._fitted = self._estimator(training).fit(inputs.astype(np.float64), training.labels)

    def fit(self, training: Training) -> None:
        self._fit(training, training.inputs)

    def apply(self, value: Array) -> Array:
        from isogloss.backends.iterative import class_scores

        with fitting(self):
            return all_classes(class_scores(self._fitted, value), self._fitted.classes_, self._training.classes)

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

        return QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=self.shrinkage, priors=priors(training), tol=0)


@dataclass
class Svm(RefittedClassifier):
    """A support vector machine, with LIBSVM's defaults. `kernel` is linear, rbf, or poly of some `degree`."""

    kernel: str = "linear"
    cost: float = 1.0
    degree: int = 3

    def attach(self, previous: Link | None, rate: int) -> None:
        check_kernel(self.kernel)

    def family(self) -> Hashable:
        return self.kind

    @staticmethod
    def _shares_gram(vectors: Array) -> bool:
        """On long vectors the inner products are nearly all the work, so sibling SVMs take them once."""
        return vectors.shape[1] >= _SHORTEST_FOR_GRAM and len(vectors) <= max(MOST_FOR_GRAM, vectors.shape[1])

    def _estimator(self, training: Training) -> Any:
        from sklearn.svm import SVC

        kernel = "precomputed" if self._shares_gram(training.inputs) else self.kernel
        weights = "balanced" if training.balanced else None
        return SVC(C=self.cost, kernel=kernel, degree=self.degree, gamma="auto", class_weight=weights)

    @classmethod
    def _inputs(cls, links: Sequence[Self], vectors: Array, training: Array) -> Iterator[Array]:
        gram = Gram.of(vectors, training) if cls._shares_gram(training) else None
        return (gram.kernel(link.kernel, link.degree) if gram else vectors for link in links)

    def fit(self, training: Training) -> None:
        self.fit_family([self], training)

    @classmethod
    def fit_family(cls, links: Sequence[Self], training: Training) -> None:
        for link, inputs in zip(links, cls._inputs(links, training.inputs, training.inputs), strict=True):
            link._fit(training, inputs)

    def apply(self, value: Array) -> Array:
        return self.apply_family([self], value)[0]

    @classmethod
    def apply_family(cls, links: Sequence[Self], value: Array) -> list[Array]:
        inputs = cls._inputs(links, value, links[0]._training.inputs)
        return [RefittedClassifier.apply(link, each) for link, each in zip(links, inputs, strict=True)]


@dataclass
class NearestNeighbours(RefittedClassifier):
    """The vote of the nearest training vectors."""

    neighbours: int = 1

    def _estimator(self, training: Training) -> Any:
        from sklearn.neighbors import KNeighborsClassifier

        return KNeighborsClassifier(self.neighbours)


@dataclass
class IterativeLda(RefittedClassifier):
    """Iterative LDA, with its own projection. `method` 1 answers the survivor, and 2 the class most often first."""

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
