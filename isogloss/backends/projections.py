"""The supervised projections that scikit-learn lacks, as scikit-learn estimators."""

from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import csgraph
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.covariance import ledoit_wolf_shrinkage
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from isogloss.arrays import Array
from isogloss.backends.large import neighbour_graph
from isogloss.backends.scatter import class_means, discriminant_directions, shrunk, span_coordinates

_SHARE = Interval(Real, 0, 1, closed="both")


class _Discriminant(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Maximises the spread of the class means over a denominator, which each subclass defines."""

    n_components: int | None
    shrinkage: float | str
    balanced: bool
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_components": [Interval(Integral, 1, None, closed="left"), None],
        "shrinkage": [_SHARE, StrOptions({"auto"})],
        "balanced": ["boolean"],
    }

    def _denominator(self, residuals: Array, classes: Array, points: Array, shrinkage: float) -> Array:
        """From the vectors less their class means, their classes, and all points, the labelled ones first."""
        raise NotImplementedError

    def _fit(self, X: Array, y: Array, unlabelled: Array | None = None) -> Self:
        self._validate_params()
        X, y = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        check_classification_targets(y)
        self.classes_, classes, sizes = np.unique(y, return_inverse=True, return_counts=True)
        if len(sizes) < 2:
            raise ValueError("a discriminant needs two classes or more, and there is one class")
        most = min(len(sizes) - 1, X.shape[1])
        if (self.n_components or 0) > most:
            raise ValueError(
                f"{len(sizes)} classes in {X.shape[1]} dimensions give {most} discriminants at most, "
                f"not {self.n_components}"
            )
        priors = np.full(len(sizes), 1 / len(sizes)) if self.balanced else sizes / len(X)
        self.mean_ = priors @ class_means(X, classes)
        points = centred = (X if unlabelled is None else np.vstack([X, check_array(unlabelled)])) - self.mean_
        # With far more dimensions than vectors, as supervectors have, the work is done in the vectors' span.
        wide = X.shape[1] > max(4 * len(points), 512)
        if wide:
            points, mixture = span_coordinates(centred)
        means = class_means(points[: len(X)], classes)
        residuals = points[: len(X)] - means[classes]
        amount = ledoit_wolf_shrinkage(residuals, assume_centered=True) if self.shrinkage == "auto" else self.shrinkage
        denominator = self._denominator(residuals, classes, points, float(amount))
        directions = discriminant_directions(means * np.sqrt(priors)[:, None], denominator, self.n_components or most)
        self.components_ = directions @ mixture @ centred if wide else directions
        self._n_features_out = len(self.components_)
        return self

    def transform(self, X: Array) -> Array:
        check_is_fitted(self)
        return (validate_data(self, X, reset=False) - self.mean_) @ self.components_.T

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class RegularizedLDA(_Discriminant):
    """LDA with both shrinkages of Friedman (1989).

    Parameters
    ----------
    n_components : the dimensions kept; by default, one fewer than the classes.
    shrinkage : how far the covariance moves towards a scaled identity, or "auto" for Ledoit and Wolf's estimate.
    pooling : how far each class's covariance moves towards the pooled one before they are averaged.
        With 1, and no shrinkage, this is plain LDA.
    balanced : whether every class mean counts alike, whatever the size of its class.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {**_Discriminant._parameter_constraints, "pooling": [_SHARE]}

    def __init__(
        self,
        n_components: int | None = None,
        shrinkage: float | str = "auto",
        pooling: float = 0.5,
        balanced: bool = True,
    ) -> None:
        self.n_components = n_components
        self.shrinkage = shrinkage
        self.pooling = pooling
        self.balanced = balanced

    def fit(self, X: Array, y: Array) -> Self:
        return self._fit(X, y)

    def _denominator(self, residuals: Array, classes: Array, points: Array, shrinkage: float) -> Array:
        # The mean of Friedman's class covariances is one weighted scatter of the residuals.
        inverse = 1 / ((1 - self.pooling) * np.bincount(classes) + self.pooling * len(classes))
        weights = (1 - self.pooling) * inverse / len(inverse) + self.pooling * inverse.mean()
        weighted = residuals * np.sqrt(weights)[classes, None]
        return shrunk(weighted.T @ weighted, shrinkage)


class SemiSupervisedDA(_Discriminant):
    """Semi-supervised discriminant analysis (Cai, He and Han 2007): LDA that also keeps neighbours together.

    Parameters
    ----------
    n_components, shrinkage, balanced : as in `RegularizedLDA`.
    n_neighbors : each point's neighbours in the graph.
    graph_weight : the weight of the graph's Laplacian, which is scaled to a mean over the edges.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **_Discriminant._parameter_constraints,
        "n_neighbors": [Interval(Integral, 1, None, closed="left")],
        "graph_weight": [Interval(Real, 0, None, closed="left")],
    }

    def __init__(
        self,
        n_components: int | None = None,
        n_neighbors: int = 5,
        graph_weight: float = 1.0,
        shrinkage: float | str = "auto",
        balanced: bool = True,
    ) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.graph_weight = graph_weight
        self.shrinkage = shrinkage
        self.balanced = balanced

    def fit(self, X: Array, y: Array, unlabelled: Array | None = None) -> Self:
        """`unlabelled` vectors join the graph, and nothing else."""
        return self._fit(X, y, unlabelled)

    def _denominator(self, residuals: Array, classes: Array, points: Array, shrinkage: float) -> Array:
        graph = neighbour_graph(points, self.n_neighbors)
        graph = graph.maximum(graph.T)
        roughness = points.T @ (csgraph.laplacian(graph) @ points) / graph.sum()
        # The paper has total scatter here. Within-class scatter gives the same directions, on LDA's scale.
        # The graph's term is not shrunk: training i-vectors are nearly white, and shrinkage would erase it.
        return shrunk(residuals.T @ residuals / len(residuals), shrinkage) + self.graph_weight * roughness
