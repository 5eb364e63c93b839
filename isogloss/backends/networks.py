"""Small networks that score each voiced frame by its spectral envelope.

For gender they train on copies at many pitches and through many channels, so what is left to learn is the vocal tract.
"""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from isogloss.arrays import Array
from isogloss.backends.affine import transformed
from isogloss.features.mfcc import dct_matrix
from isogloss.gmm.ubm_training import sample_frames

# For each network: the cepstra that it sees after c0, and how many of the first lose their mean over the
# utterance. Fewer cepstra hide the harmonics, and so the pitch; removing more means hides more of the channel.
MEMBERS = ((17, 4), (19, 19), (13, 2))
_HIDDEN = (128, 64)
FILES = tuple(f"network-{cepstra}-{centred}/layer{number}.mat" for cepstra, centred in MEMBERS for number in (1, 2, 3))
_MOST_FRAMES = 600_000  # of all classes together
_EPOCHS = 3
_FEWEST_UPDATES = 300
_BATCH = 512


def _inputs(envelopes: Array, cepstra: int, centred: int) -> Array:
    values = envelopes @ dct_matrix(envelopes.shape[1], cepstra + 1)[:, 1:]
    values[:, :centred] -= values[:, :centred].mean(axis=0)
    return values


def _trained(by_class: list[Array], seed: int) -> list[Array]:
    """Affine layers, with the standardisation of the inputs folded into the first."""
    from sklearn.neural_network import MLPClassifier

    count = min(map(len, by_class))  # as many frames of each class, for a flat prior
    frames = np.vstack([own[:count] for own in by_class])
    mean, deviation = frames.mean(axis=0), frames.std(axis=0) + 1e-6
    epochs = max(_EPOCHS, _FEWEST_UPDATES * _BATCH // len(frames))
    network = MLPClassifier(
        _HIDDEN, alpha=0.01, batch_size=_BATCH, learning_rate_init=0.002, max_iter=epochs, random_state=seed
    )
    with warnings.catch_warnings(action="ignore"):  # it stops early by design
        network.fit((frames - mean) / deviation, np.repeat(range(len(by_class)), count))
    weights, offsets = network.coefs_, network.intercepts_
    weights[0] = weights[0] / deviation[:, None]
    offsets[0] = offsets[0] - mean @ weights[0]
    return [
        np.column_stack([matrix.T, offset]).astype(np.float32) for matrix, offset in zip(weights, offsets, strict=True)
    ]


@dataclass(frozen=True)
class Networks:
    matrices: Sequence[Array]  # as in `FILES`

    @classmethod
    def fit(cls, by_class: Sequence[Iterable[Array]], seed: int) -> "Networks":
        """From each class's utterances, which are read once."""
        ends, most = np.cumsum([cepstra for cepstra, _ in MEMBERS])[:-1], _MOST_FRAMES // len(by_class)
        all_inputs = (
            (np.hstack([_inputs(frames, *member) for member in MEMBERS]) for frames in own) for own in by_class
        )
        samples = [np.split(sample_frames(own, most, seed), ends, axis=1) for own in all_inputs]
        return cls([matrix for own in zip(*samples, strict=True) for matrix in _trained(list(own), seed)])

    def scores(self, envelopes: Array) -> Array:
        """Each class's mean logit. For two, they are minus and plus half the log-odds of the second."""
        logits, depth = [], len(_HIDDEN) + 1
        for number, member in enumerate(MEMBERS):
            values, (*hidden, last) = _inputs(envelopes, *member), self.matrices[number * depth :][:depth]
            for matrix in hidden:
                values = np.maximum(transformed(values, matrix), 0)
            logits.append(transformed(values, last).mean(axis=0))
        mean = np.mean(logits, axis=0)
        return np.append(-mean, mean) / 2 if len(mean) == 1 else mean
