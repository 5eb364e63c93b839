"""Vocal tract length normalisation on log mel energies.

Warping the frequency axis is an interpolation between neighbouring filters, so one filter bank serves
every warp factor. An utterance's factor is the likeliest under a small GMM of normalised speakers.
"""

from collections.abc import Sequence

import numpy as np

from isogloss.arrays import Array
from isogloss.features.mfcc import dct_matrix, to_hertz, to_mel
from isogloss.gmm.diagonal import DiagonalGmm
from isogloss.gmm.ubm_training import affordable_size, sample_frames, train_ladder
from isogloss.parallel import ordered_map

_WIDEST_LOG_WARP = 0.18
_SCORED_FRAMES = 400
_CEPSTRA = 13
_ROUNDS = 3


def scored_frames(log_mel: Array) -> Array:
    """An even sample of an utterance's speech frames, which is enough to find its factor."""
    return log_mel[np.linspace(0, len(log_mel) - 1, min(len(log_mel), _SCORED_FRAMES)).astype(int)]


class Warps:
    def __init__(self, centres: Array, count: int) -> None:
        """`centres` are the filters' centres in mels."""
        self.factors = np.exp(np.linspace(-_WIDEST_LOG_WARP, _WIDEST_LOG_WARP, count))
        places = to_mel(np.outer(self.factors, to_hertz(centres)))
        self.matrices = np.stack([np.interp(places, centres, unit) for unit in np.eye(len(centres))], 1).astype(
            np.float32
        )
        self._to_cepstra = self.matrices @ dct_matrix(len(centres), min(_CEPSTRA, len(centres)))

    def _cepstra(self, frames: Array, which: int | slice) -> Array:
        # Unit variance, or a warp that merely smooths the spectrum would always look likelier.
        cepstra = (frames - frames.mean(axis=0)) @ self._to_cepstra[which]
        return cepstra / np.sqrt(np.einsum("...tc,...tc->...c", cepstra, cepstra) / len(frames) + 1e-10)[..., None, :]

    def likeliest(self, gmm: DiagonalGmm, frames: Array) -> int:
        cepstra = self._cepstra(frames, slice(None))
        return int(
            gmm.log_likelihoods(cepstra.reshape(-1, cepstra.shape[2])).reshape(len(cepstra), -1).sum(axis=1).argmax()
        )

    def train(self, utterances: Sequence[Array], gaussians: int, seed: int) -> DiagonalGmm:
        """Alternates between training the GMM and choosing each utterance's factor, starting from no warp."""

        def trained(choices: Sequence[int]) -> DiagonalGmm:
            frames = sample_frames(map(self._cepstra, utterances, choices), 100_000, seed)
            return next(train_ladder(frames, [affordable_size(gaussians, len(frames))], 2, True, seed))

        def retrained(gmm: DiagonalGmm) -> DiagonalGmm:
            choices = np.array(list(ordered_map(lambda frames: self.likeliest(gmm, frames), utterances)))
            # Keep the factors centred, so that neither end of the range is lost.
            choices += len(self.factors) // 2 - round(choices.mean())
            return trained(choices.clip(0, len(self.factors) - 1).tolist())

        gmm = trained([len(self.factors) // 2] * len(utterances))
        for _ in range(_ROUNDS - 1):
            gmm = retrained(gmm)
        return gmm
