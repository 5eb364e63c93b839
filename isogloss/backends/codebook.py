"""The thesis's first classifier: a K-harmonic-means codebook for each class."""

from dataclasses import dataclass

import numpy as np

from isogloss.arrays import Array
from isogloss.errors import InputError

POWER = 3.5  # Zhang's choice: above 2, frames far from every centroid pull harder
_ITERATIONS = 50


def squared_distances(frames: Array, centroids: Array) -> Array:
    origin = centroids.mean(axis=0)
    frames, centroids = frames - origin, centroids - origin
    return np.maximum(
        np.vecdot(frames, frames)[:, None] - 2 * frames @ centroids.T + np.vecdot(centroids, centroids), 1e-6
    )


def harmonic_step(frames: Array, centroids: Array) -> Array:
    """Moves centroids to lower the sum, over frames, of the harmonic mean of their distances to the power `POWER`."""
    squares = squared_distances(frames, centroids)
    nearest = squares.min(axis=1, keepdims=True)
    ratios = nearest / squares  # at most 1, so no power of them overflows
    powered = ratios ** (POWER / 2)
    pulls = powered * ratios * (nearest ** (POWER / 2 - 1) / powered.sum(axis=1, keepdims=True) ** 2)
    return pulls.T @ frames / pulls.sum(axis=0)[:, None]


def k_harmonic_means(frames: Array, size: int, seed: int) -> Array:
    if len(frames) < size:
        raise InputError(
            f"found {len(frames)} voiced frames of one class, and {size} centroids need more: add speech or use fewer"
        )
    starts = frames[np.random.default_rng(seed).choice(len(frames), size, replace=False)]
    # A centroid that sits exactly on a frame would be held there.
    centroids = (starts + frames.mean(axis=0)) / 2
    for _ in range(_ITERATIONS):
        # Above a power of 3 the whole step overshoots, and centroids swing. This share of it is Newton's step.
        centroids = centroids + (harmonic_step(frames, centroids) - centroids) / (POWER - 1)
    return centroids


@dataclass(frozen=True)
class Codebooks:
    centroids: Array  # classes by centroids by cepstra

    @classmethod
    def fit(cls, by_class: list[Array], size: int, seed: int) -> "Codebooks":
        return cls(np.stack([k_harmonic_means(frames[:, :-1], size, seed) for frames in by_class]))

    def nearest(self, frames: Array, label: int) -> tuple[Array, Array]:
        """Each frame's nearest centroid in a class's codebook, and its distance."""
        squares = squared_distances(frames[:, :-1], self.centroids[label])
        return squares.argmin(axis=1), np.sqrt(squares.min(axis=1))

    def scores(self, frames: Array) -> Array:
        return np.array([-self.nearest(frames, label)[1].mean() for label in range(len(self.centroids))])
