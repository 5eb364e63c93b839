"""Forms of ridge regression and of a neighbour graph whose cost is linear in the number of vectors."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from isogloss.arrays import MOST_FOR_GRAM, Array, blocks

_TOLERANCE, _MOST_STEPS = 1e-3, 300
_ROWS_IN_CACHE = 64


@dataclass(frozen=True)
class Batches:
    """Labelled vectors that can be gone through any number of times, a block at a time."""

    read: Callable[[], Iterator[Array]]
    labels: Array
    corpora: Array | None = None

    def mapped(self, function: Callable[[Array], Array]) -> "Batches":
        return Batches(lambda: map(function, self.read()), self.labels, self.corpora)

    def by_rows(self, function: Callable[[Array, slice], Array]) -> "Batches":
        """Mapped by a function of each block and its rows."""

        def read() -> Iterator[Array]:
            start = 0
            for block in self.read():
                yield function(block, slice(start, start := start + len(block)))

        return Batches(read, self.labels, self.corpora)

    def total(self, function: Callable[[Array, slice], Array]) -> Array:
        return np.asarray(sum(self.by_rows(function).read()))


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
        return self.fit_batches(Batches(lambda: iter([vectors]), labels))

    def fit_batches(self, batches: Batches) -> Self:
        """Each step is one pass over the vectors."""
        self.classes_, classes, sizes = np.unique(batches.labels, return_inverse=True, return_counts=True)
        weights = np.asarray(
            len(classes) / len(sizes) / sizes[classes] if self.balanced else np.ones(len(classes)), np.float32
        )
        targets = 2 * np.eye(len(sizes), dtype=np.float32)[classes] - 1
        centre = batches.total(lambda block, rows: weights[rows] @ block) / weights.sum()
        usual = weights @ targets / weights.sum()

        def back(values: Array, block: Array, rows: slice) -> Array:
            """From a value for each vector and class to a direction for each class."""
            weighted = values.T * weights[rows]
            return weighted @ block - weighted.sum(axis=1, keepdims=True) * centre

        def there_and_back(block: Array, rows: slice) -> Array:
            return back(block @ direction.T - centre @ direction.T, block, rows)

        residual = batches.total(lambda block, rows: back(targets[rows] - usual, block, rows))
        solution, direction = np.zeros_like(residual), residual.copy()
        squares = first = np.vecdot(residual, residual)[:, None] + 1e-30
        for _ in range(_MOST_STEPS):
            mapped = batches.total(there_and_back) + np.float32(self.alpha) * direction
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
