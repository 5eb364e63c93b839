"""Gender from Whisper: a linear classifier on the mean and deviation of some of its layers."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from isogloss.arrays import Array
from isogloss.errors import InputError
from isogloss.features.recording import Recording
from isogloss.gender.voice import ENVELOPE_RATE
from isogloss.links.chain import Node, Tree, apply_families, open_front_ends
from isogloss.links.embeddings import Pooling
from isogloss.links.whisper import Whisper

WHISPER, MATRIX_FILE = "whisper", "classifier.mat"
_COST = 0.01


def whisper_nodes(layers: Sequence[str]) -> list[Node]:
    nodes = Tree(layers, ENVELOPE_RATE).ends
    if others := [node.name for node in nodes if not isinstance(node.link, Whisper)]:
        raise InputError(f"--whisper takes layers such as whisper-base-1, not {others[0]}")
    return nodes


class Listener:
    """It hears the telephone band alone, as the networks do, so that a model serves any channel."""

    def __init__(self, layers: Sequence[str], root: Path) -> None:
        self._nodes = whisper_nodes(layers)
        self._families = open_front_ends(self._nodes, root)

    def __call__(self, recording: Recording) -> Array:
        frames = apply_families(self._families, recording)
        return Pooling().apply([frames[node] for node in self._nodes]).ravel()


def fit_matrix(vectors: Array, genders: Array) -> Array:
    """An affine map to the scores of female and male: minus and plus half the log-odds of male."""
    from sklearn.linear_model import LogisticRegression

    centre, scale = vectors.mean(axis=0), vectors.std(axis=0).clip(1e-6)
    fitted = LogisticRegression(C=_COST, class_weight="balanced", max_iter=500).fit((vectors - centre) / scale, genders)
    weights = fitted.coef_[0] / scale
    return np.outer([-0.5, 0.5], np.append(weights, fitted.intercept_ - weights @ centre)).astype(np.float32)
