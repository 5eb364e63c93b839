"""Soft clusters of an encoder's frames, which stand for the sounds, and what they leave unexplained."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from isogloss.arrays import Array

_ITERATIONS = 8
_FEWEST_FRAMES = 50  # for each cluster


@dataclass(frozen=True)
class SoftClusters:
    centroids: Array
    variance: float  # of every cluster, in every dimension
    means: Array  # of the frames, weighted by their posteriors; they lie nearer together than the centroids

    @classmethod
    def fit(cls, frames: Array, count: int, softness: float, seed: int) -> Self:
        from sklearn.cluster import KMeans

        count = max(1, min(count, len(frames) // _FEWEST_FRAMES))
        found = KMeans(count, init="random", n_init=1, max_iter=_ITERATIONS, random_state=seed).fit(frames)
        centroids, variance = found.cluster_centers_, max(softness * found.inertia_ / frames.size, 1e-12)
        posteriors = cls(centroids, variance, centroids).posteriors(frames)
        return cls(centroids, variance, posteriors.T @ frames / posteriors.sum(axis=0)[:, None].clip(1e-12))

    def posteriors(self, frames: Array) -> Array:
        logits = (frames @ self.centroids.T - np.vecdot(self.centroids, self.centroids) / 2) / np.float32(self.variance)
        weights = np.exp((logits - logits.max(axis=1, keepdims=True)).clip(-30))  # subnormal numbers are slow
        return weights / weights.sum(axis=1, keepdims=True)

    def residuals(self, frames: Array) -> tuple[Array, Array]:
        """The posteriors, and each frame less the mixture of means that they give."""
        posteriors = self.posteriors(frames)
        return posteriors, frames - posteriors @ self.means
