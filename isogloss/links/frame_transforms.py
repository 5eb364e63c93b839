"""Links from frames to frames. They are applied as frames are read, so their outputs take no disk."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from isogloss.arrays import Array
from isogloss.backends.affine import affine, transformed
from isogloss.errors import InputError
from isogloss.features.context import shifted_deltas, trajectories, with_deltas
from isogloss.features.mfcc import dct_matrix, mel_edges
from isogloss.features.normalise import normalised
from isogloss.features.vtln import Warps, scored_frames
from isogloss.gmm.model_files import read_gmm, write_gmm
from isogloss.gmm.ubm_training import sample_frames
from isogloss.links.base import Frames, Link, Role, Training
from isogloss.links.fitting import MatrixLink
from isogloss.links.front_ends import LOWEST_HERTZ, Filterbank, warp_features

_WARP_MODEL_UTTERANCES = 400
_PCA_UTTERANCES, _PCA_FRAMES = 200, 50_000
_WHITENING_UTTERANCES = 2000


class FrameTransform(Link):
    role = Role.FRAME_TRANSFORM


@dataclass
class VocalTractNormalisation(FrameTransform):
    """Vocal tract length normalisation of log mel energies, with a warp factor from each utterance alone."""

    files = ("warp.dubm",)
    warps: int = 13
    gaussians: int = 64

    def attach(self, previous: Link | None, rate: int) -> None:
        if not isinstance(previous, Filterbank):
            raise InputError("it warps mel filters, so it must come straight after fbank")
        self._warps = Warps(mel_edges(previous.filters, LOWEST_HERTZ, previous.top)[1:-1], self.warps)

    def fit(self, training: Training) -> None:
        utterances = [scored_frames(frames.speech_values) for frames in training.inputs.spread(_WARP_MODEL_UTTERANCES)]
        self._gmm = self._warps.train(utterances, self.gaussians, training.seed)

    def choose(self, value: Frames) -> int:
        return self._warps.likeliest(self._gmm, scored_frames(value.speech_values))

    def apply(self, value: Frames, choice: int | None = None) -> Frames:
        """Choosing is nearly all the work, so a recipe does it once for each utterance, and gives the `choice` here."""
        return Frames(
            value.values @ self._warps.matrices[self.choose(value) if choice is None else choice], value.speech
        )

    def save(self, directory: Path) -> None:
        write_gmm(directory / self.files[0], self._gmm)

    def load(self, directory: Path) -> None:
        self._gmm = read_gmm(directory / self.files[0])


@dataclass
class ToCepstra(FrameTransform):
    """Cepstra from log mel energies: all of them, or those from `start` to `stop` per cent of the filters."""

    ceps: int = 13
    start: int = 0
    stop: int = 100

    def attach(self, previous: Link | None, rate: int) -> None:
        if not self.start < self.stop <= 100:
            raise InputError("start should be below stop, and stop 100 at most")

    def apply(self, value: Frames) -> Frames:
        filters = value.values.shape[1]
        band = value.values[:, filters * self.start // 100 : filters * self.stop // 100]
        return Frames(band @ dct_matrix(band.shape[1], self.ceps), value.speech)


@dataclass
class WithPauses(FrameTransform):
    """Counts every frame, as the Stanford report does. Without it, pauses are dropped."""

    def apply(self, value: Frames) -> Frames:
        return Frames(value.values, np.ones_like(value.speech))


@dataclass
class MeanNormalisation(FrameTransform):
    """Subtracts the mean of the utterance's speech frames."""

    def apply(self, value: Frames) -> Frames:
        return Frames(normalised(value.values, value.speech_values, variance=False), value.speech)


@dataclass
class MeanVarianceNormalisation(FrameTransform):
    """Gives the utterance's speech frames mean 0 and variance 1."""

    def apply(self, value: Frames) -> Frames:
        return Frames(normalised(value.values, value.speech_values, variance=True), value.speech)


@dataclass
class FeatureWarping(FrameTransform):
    """Replaces each value by the standard normal quantile of its rank in a sliding window."""

    seconds: float = 3.0

    def apply(self, value: Frames) -> Frames:
        return Frames(warp_features(value, self.seconds), value.speech)


@dataclass
class Deltas(FrameTransform):
    """Appends deltas up to `order`."""

    order: int = 2
    window: int = 2

    def apply(self, value: Frames) -> Frames:
        return Frames(with_deltas(value.values, self.order, self.window), value.speech)


@dataclass
class ShiftedDeltas(FrameTransform):
    """Appends the shifted deltas N-d-P-k of the first N columns."""

    columns: int = 7
    window: int = 1
    shift: int = 3
    blocks: int = 7

    def apply(self, value: Frames) -> Frames:
        slopes = shifted_deltas(value.values[:, : self.columns], self.window, self.shift, self.blocks)
        return Frames(np.hstack([value.values, slopes]), value.speech)


@dataclass
class Trajectories(FrameTransform):
    """Temporal context: the first `terms` DCT terms of each column over `frames` frames."""

    frames: int = 13
    terms: int = 5

    def attach(self, previous: Link | None, rate: int) -> None:
        dct_matrix(self.frames, self.terms)

    def apply(self, value: Frames) -> Frames:
        return Frames(trajectories(value.values, self.frames, self.terms), value.speech)


@dataclass
class PrincipalComponents(MatrixLink, FrameTransform):
    """The `dim` directions in which speech frames vary most, once every column has variance 1."""

    files = ("transform.mat",)
    dim: int = 256

    def _learn(self, training: Training) -> Array:
        utterances = (frames.speech_values for frames in training.inputs.spread(_PCA_UTTERANCES))
        frames = sample_frames(utterances, _PCA_FRAMES, training.seed)
        centre, deviations = frames.mean(axis=0, dtype=np.float64), frames.std(axis=0).clip(1e-6)
        frames -= centre
        frames /= deviations
        axes = np.linalg.eigh((frames.T @ frames).astype(np.float64))[1]
        return affine(axes[:, : -self.dim - 1 : -1].T / deviations, centre)

    def apply(self, value: Frames) -> Frames:
        return Frames(transformed(value.values, self.matrix), value.speech)


@dataclass
class SlowWhitening(MatrixLink, FrameTransform):
    """Whitens the way in which means of `span` frames vary within an utterance, which is mostly with the words.

    Each variance is first raised by `floor` times their mean.
    """

    files = ("transform.mat",)
    span: int = 40
    floor: float = 0.3

    def _learn(self, training: Training) -> Array:
        def means(frames: Frames) -> tuple[Array, Array, Array]:
            values = frames.speech_values
            parts = np.array_split(values, max(min(2, len(values)), round(len(values) / self.span)))
            return (
                np.array([part.mean(axis=0) for part in parts]) - values.mean(axis=0),
                values.mean(axis=0),
                values.var(axis=0),
            )

        changes, centres, variances = map(
            np.vstack, zip(*training.inputs.spread(_WHITENING_UTTERANCES).map(means), strict=True)
        )
        deviations = np.sqrt(variances.mean(axis=0) + centres.var(axis=0)).clip(1e-6)
        changes /= deviations
        spreads, axes = np.linalg.eigh((changes.T @ changes).astype(np.float64) / len(changes))
        scales = np.sqrt(spreads.clip(0) + self.floor * spreads.mean() + 1e-9)
        return affine((axes / scales).T / deviations, centres.mean(axis=0))

    def apply(self, value: Frames) -> Frames:
        return Frames(transformed(value.values, self.matrix), value.speech)
