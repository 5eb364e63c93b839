"""What projections and classifiers share.

scikit-learn fits them. What it learns is kept as plain matrices, so a model loads with no pickle, and
a linear one without importing scikit-learn at all.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from isogloss.arrays import Array
from isogloss.backends.affine import transformed
from isogloss.errors import InputError
from isogloss.io.matrices import read_matrix, write_matrix
from isogloss.links.base import Link, Training


def class_count(training: Training) -> int:
    return len(np.unique(np.asarray(training.labels)))


def priors(training: Training) -> Array | None:
    return np.full(class_count(training), 1 / class_count(training)) if training.balanced else None


def all_classes(scores: Array, present: Array, classes: int) -> Array:
    """Scores with a column for every class. One that training lacked comes last."""
    if len(present) == classes:
        return scores
    lowest = scores.min(axis=1, keepdims=True)
    filled = np.repeat(lowest - 1e-3 * (abs(lowest) + 1), classes, axis=1)
    filled[:, present] = scores
    return filled


def require_spread(link: Link, training: Training, remedy: str) -> None:
    """Plain LDA divides by the spread within the classes."""
    labels = np.asarray(training.labels)
    if not any(np.ptp(training.inputs[labels == label], axis=0).any() for label in np.unique(labels)):
        raise InputError(
            f"cannot fit {link.name}: the vectors do not vary within any class. Add speakers, or use {remedy}"
        )


def shrinkage_from(text: str) -> float | str:
    try:
        if text == "auto" or 0 <= float(text) <= 1:
            return text if text == "auto" else float(text)
    except ValueError:
        pass
    raise InputError(f"shrinkage should be auto or a number from 0 to 1, not {text}")


@contextmanager
def fitting(link: Link) -> Iterator[None]:
    """scikit-learn's refusals are about the data, so they become messages. Its notes on collinearity are expected."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except IndexError:  # its LDA's, on an empty list of singular values
        raise InputError(f"cannot fit {link.name}: the vectors hardly vary within a class. Try rlda or ridge") from None
    except (ValueError, np.linalg.LinAlgError) as error:
        raise InputError(f"cannot fit {link.name}: {error}") from None


class MatrixLink(Link):
    """A link that learns one matrix, and by default applies it as an affine map."""

    matrix: Array

    def _learn(self, training: Training) -> Array:
        raise NotImplementedError

    def fit(self, training: Training) -> None:
        with fitting(self):
            self.matrix = self._learn(training).astype(np.float32)

    def apply(self, value: Any) -> Any:
        return transformed(value, self.matrix)

    def pulled_back(self, weights: Array, value: Array) -> Array | None:
        return weights @ self.matrix[:, : len(value)] if type(self).apply is MatrixLink.apply else None

    def save(self, directory: Path) -> None:
        write_matrix(directory / self.files[0], self.matrix)

    def load(self, directory: Path) -> None:
        self.matrix = read_matrix(directory / self.files[0])
