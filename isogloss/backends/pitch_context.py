"""The thesis's second classifier: a GMM of pitch for each centroid of each class's codebook."""

from dataclasses import dataclass

import numpy as np

from isogloss.arrays import Array
from isogloss.backends.codebook import Codebooks
from isogloss.gmm.ubm_training import train_ladder

_FRAMES_PER_COMPONENT = 10
_SMALLEST_VARIANCE = 25.0  # in Hz squared; one speaker's level note must not become a spike


def _mixture(pitch: Array, components: int, seed: int) -> Array:
    (gmm,) = train_ladder(pitch[:, None].copy(), [components], 8, False, seed)
    return np.stack([gmm.weights, gmm.means[:, 0], np.maximum(gmm.variances[:, 0], _SMALLEST_VARIANCE)])


@dataclass(frozen=True)
class PitchInContext:
    codebooks: Codebooks
    mixtures: Array  # classes by centroids by (weights, means, variances) by components

    @classmethod
    def fit(cls, codebooks: Codebooks, by_class: list[Array], components: int, seed: int) -> "PitchInContext":
        """A centroid with too few frames for its own GMM takes that of its whole class."""
        mixtures = []
        for label, frames in enumerate(own[own[:, -1] > 0] for own in by_class):
            contexts, whole = codebooks.nearest(frames, label)[0], _mixture(frames[:, -1], components, seed)
            owned = [frames[contexts == centroid, -1] for centroid in range(codebooks.centroids.shape[1])]
            mixtures.append(
                [
                    _mixture(own, components, seed) if len(own) >= _FRAMES_PER_COMPONENT * components else whole
                    for own in owned
                ]
            )
        return cls(codebooks, np.array(mixtures))

    def log_densities(self, label: int, contexts: Array, pitch: Array) -> Array:
        weights, means, variances = self.mixtures[label, contexts].transpose(1, 0, 2)
        parts = np.log(weights / np.sqrt(2 * np.pi * variances)) - (pitch[:, None] - means) ** 2 / (2 * variances)
        best = parts.max(axis=1)
        return best + np.log(np.exp(parts - best[:, None]).sum(axis=1))

    def scores(self, frames: Array) -> Array:
        return np.array(
            [
                self.log_densities(label, self.codebooks.nearest(frames, label)[0], frames[:, -1]).sum()
                for label in range(len(self.mixtures))
            ]
        )
