"""Forms of ridge regression and of a neighbour graph whose cost is linear in the number of vectors."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from isogloss.arrays import MOST_FOR_GRAM, Array, blocks

_TOLERANCE, _MOST_STEPS = 1e-3, 300
_ROWS_IN_CACHE = 64


def total_variance(vectors: Array) -> float:
    """With no copy of the vectors."""
    centre = vectors.mean(axis=0)
    parts = (vectors[block] - centre for block in blocks(len(vectors), _ROWS_IN_CACHE))
    return sum(float(np.vecdot(part, part).sum()) for part in parts) / len(vectors)


class IterativeRidge:
    """scikit-learn's `RidgeClassifier` by conjugate gradients, every class at once, without copying the vectors."""

    def __init__(self, alpha: float, balanced: bool) -> None:
        self.alpha, self.balanced = alpha, balanced

    def fit(self, vectors: Array, labels: Array) -> Self:
        self.classes_, classes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        weights = (len(labels) / len(sizes) / sizes[classes] if self.balanced else np.ones(len(labels))).astype(
            np.float32
        )
        targets = 2 * np.eye(len(sizes), dtype=np.float32)[classes] - 1
        centre, usual = weights @ vectors / weights.sum(), weights @ targets / weights.sum()

        def back(values: Array) -> Array:
            """From a value for each class and vector to a direction for each class."""
            weighted = values * weights
            return weighted @ vectors - weighted.sum(axis=1, keepdims=True) * centre

        residual = back((targets - usual).T)
        solution, direction = np.zeros_like(residual), residual.copy()
        squares = first = np.vecdot(residual, residual)[:, None] + 1e-30
        for _ in range(_MOST_STEPS):
            mapped = back((vectors @ direction.T - centre @ direction.T).T) + np.float32(self.alpha) * direction
            step = squares / (np.vecdot(direction, mapped)[:, None] + 1e-30)
            solution += step * direction
            residual -= step * mapped
            before, squares = squares, np.vecdot(residual, residual)[:, None] + 1e-30
            if (squares <= _TOLERANCE**2 * first).all():
                break
            direction = residual + squares / before * direction
        self.coef_, self.intercept_ = solution, usual - solution @ centre
        return self


def _cells(points: Array, rows: Array) -> Iterator[Array]:
    """Groups of nearby points, by halving along the widest direction until each is small."""
    if len(rows) <= MOST_FOR_GRAM:
        yield rows
        return
    from sklearn.utils.extmath import randomized_svd

    sample = points[rows[:: len(rows) // MOST_FOR_GRAM]]
    widest = randomized_svd(sample - sample.mean(axis=0), 1, random_state=0)[2][0]
    for half in np.array_split(rows[np.argsort(points[rows] @ widest, kind="stable")], 2):
        yield from _cells(points, half)


def neighbour_graph(points: Array, neighbours: int) -> Any:
    """Each point joined to its nearest others: among all, or in a large set among those of its own cell."""
    from scipy.sparse import block_diag
    from sklearn.neighbors import kneighbors_graph

    cells = list(_cells(points, np.arange(len(points))))
    graph = block_diag([kneighbors_graph(points[cell], min(neighbours, len(cell) - 1)) for cell in cells], "csr")
    order = np.argsort(np.concatenate(cells))
    return graph[order][:, order]
