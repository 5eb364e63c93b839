"""The thesis's iterative discriminant analysis, as a scikit-learn estimator."""

from collections import defaultdict
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from isogloss.arrays import Array
from isogloss.backends.projections import RegularizedLDA

METHODS = ("survivor", "most_first")


def class_scores(classifier: Any, vectors: Array) -> Array:
    """One score a class from any fitted scikit-learn classifier, for two classes too."""
    scores = getattr(classifier, "decision_function", None) or classifier.predict_proba
    values = scores(vectors)
    return np.column_stack([-values, values]) / 2 if values.ndim == 1 else values


class IterativeDiscriminant(ClassifierMixin, BaseEstimator):
    """Ranks the classes, drops the last, refits on those that remain, and repeats until one is left.

    Test vectors that have dropped the same classes share one refit.

    Parameters
    ----------
    projection : the transformer to refit; by default, plain LDA.
    classifier : the classifier to refit after it; by default, the LDA classifier.
    method : "survivor" answers the class left at the end (the thesis's method 1), and "most_first"
        the class ranked first most often (method 2), or of several such, the one that lasted longest.
    balanced : whether the classifier's `priors` are set flat at each refit.
    """

    def __init__(
        self, projection: Any = None, classifier: Any = None, method: str = "most_first", balanced: bool = False
    ) -> None:
        self.projection = projection
        self.classifier = classifier
        self.method = method
        self.balanced = balanced

    def fit(self, X: Array, y: Array) -> Self:
        if self.method not in METHODS:
            raise ValueError(f"method should be one of {METHODS}, not {self.method!r}")
        self.vectors_, y = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        check_classification_targets(y)
        self.classes_, self.labels_ = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("classifying needs two classes or more, and there is one class")
        return self

    def _scores_among(self, remaining: tuple[int, ...], vectors: Array) -> Array:
        kept = np.isin(self.labels_, remaining)
        plain = RegularizedLDA(shrinkage=0.0, pooling=1.0)
        projection = plain if self.projection is None else clone(self.projection)
        classifier = LinearDiscriminantAnalysis(solver="lsqr") if self.classifier is None else clone(self.classifier)
        if self.balanced:
            classifier.set_params(priors=np.full(len(remaining), 1 / len(remaining)))
        classifier.fit(projection.fit_transform(self.vectors_[kept], self.labels_[kept]), self.labels_[kept])
        return class_scores(classifier, projection.transform(vectors))

    def _tournament(self, X: Array) -> tuple[Array, Array]:
        """For each vector and class: how often it ranked first, and how many rounds it lasted."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False)
        count = len(self.classes_)
        firsts, lasted = np.zeros((2, len(X), count))
        groups = {tuple(range(count)): list(range(len(X)))}
        for _ in range(count):
            following = defaultdict(list)
            for remaining, rows in groups.items():
                scores = self._scores_among(remaining, X[rows]) if len(remaining) > 1 else np.zeros((len(rows), 1))
                firsts[rows, np.array(remaining)[scores.argmax(axis=1)]] += 1
                lasted[np.ix_(rows, remaining)] += 1
                for row, last in zip(rows, scores.argmin(axis=1), strict=True):
                    following[remaining[:last] + remaining[last + 1 :]].append(row)
            groups = following
        return firsts / count, lasted / count

    def _scores(self, firsts: Array, lasted: Array) -> Array:
        return lasted if self.method == "survivor" else firsts + 1e-3 * lasted / len(self.classes_)

    def decision_function(self, X: Array) -> Array:
        scores = self._scores(*self._tournament(X))
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Array) -> Array:
        answers = self._scores(*self._tournament(X)).argmax(axis=1)
        return self.classes_[answers]

    def confidence(self, X: Array) -> Array:
        """The share of the rounds in which the answered class ranked first. It is not a probability."""
        firsts, lasted = self._tournament(X)
        return firsts[np.arange(len(firsts)), self._scores(firsts, lasted).argmax(axis=1)]
