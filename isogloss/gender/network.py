"""The default gender classifier: small networks that judge each voiced frame by its spectral envelope.

They train on copies at many pitches and through many channels, so what is left to learn is the vocal tract.
"""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from isogloss.arrays import Array
from isogloss.backends.affine import transformed
from isogloss.features.mfcc import dct_matrix
from isogloss.kaldi.model_files import read_matrix, write_matrix
from isogloss.models.ubm_training import sample_frames

# For each network: the cepstra that it sees after c0, and how many of the first lose their mean over the
# utterance. Fewer cepstra hide the harmonics, and so the pitch; removing more means hides more of the channel.
MEMBERS = ((17, 4), (19, 19), (13, 2))
_HIDDEN = (128, 64)
_MOST_FRAMES = 300_000  # of each gender
_EPOCHS = 3
_FEWEST_UPDATES = 300
_BATCH = 512


def _inputs(envelopes: Array, cepstra: int, centred: int) -> Array:
    values = envelopes @ dct_matrix(envelopes.shape[1], cepstra + 1)[:, 1:]
    values[:, :centred] -= values[:, :centred].mean(axis=0)
    return values


def _trained(by_gender: list[Array], seed: int) -> list[Array]:
    """Affine layers, with the standardisation of the inputs folded into the first."""
    from sklearn.neural_network import MLPClassifier

    count = min(map(len, by_gender))  # as many frames of each gender, for a flat prior
    frames = np.vstack([own[:count] for own in by_gender])
    mean, deviation = frames.mean(axis=0), frames.std(axis=0) + 1e-6
    epochs = max(_EPOCHS, _FEWEST_UPDATES * _BATCH // len(frames))
    network = MLPClassifier(
        _HIDDEN, alpha=0.01, batch_size=_BATCH, learning_rate_init=0.002, max_iter=epochs, random_state=seed
    )
    with warnings.catch_warnings(action="ignore"):  # it stops early by design
        network.fit((frames - mean) / deviation, np.repeat([0, 1], count))
    weights, offsets = network.coefs_, network.intercepts_
    weights[0] = weights[0] / deviation[:, None]
    offsets[0] = offsets[0] - mean @ weights[0]
    return [
        np.column_stack([matrix.T, offset]).astype(np.float32) for matrix, offset in zip(weights, offsets, strict=True)
    ]


@dataclass(frozen=True)
class Networks:
    layers: list[list[Array]]  # for each member

    @staticmethod
    def files(directory: Path) -> Iterator[list[Path]]:
        for cepstra, centred in MEMBERS:
            yield [
                directory / f"network-{cepstra}-{centred}" / f"layer{number}.mat"
                for number in range(1, len(_HIDDEN) + 2)
            ]

    @classmethod
    def fit(cls, by_gender: list[Iterable[Array]], seed: int) -> "Networks":
        """From each gender's utterances, which are read once."""
        ends = np.cumsum([cepstra for cepstra, _ in MEMBERS])[:-1]
        all_inputs = (
            (np.hstack([_inputs(frames, *member) for member in MEMBERS]) for frames in own) for own in by_gender
        )
        samples = [np.split(sample_frames(own, _MOST_FRAMES, seed), ends, axis=1) for own in all_inputs]
        return cls([_trained(list(own), seed) for own in zip(*samples, strict=True)])

    def scores(self, envelopes: Array) -> Array:
        """For female and male: minus and plus half the mean log-odds of male."""
        log_odds = 0.0
        for member, (*hidden, last) in zip(MEMBERS, self.layers, strict=True):
            values = _inputs(envelopes, *member)
            for matrix in hidden:
                values = np.maximum(transformed(values, matrix), 0)
            log_odds += float(transformed(values, last).mean()) / len(MEMBERS)
        return np.array([-log_odds, log_odds]) / 2

    def save(self, directory: Path) -> None:
        for paths, layers in zip(self.files(directory), self.layers, strict=True):
            for path, matrix in zip(paths, layers, strict=True):
                write_matrix(path, matrix)

    @classmethod
    def load(cls, directory: Path) -> "Networks":
        return cls([list(map(read_matrix, paths)) for paths in cls.files(directory)])
