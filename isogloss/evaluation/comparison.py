"""Two systems' answers on the same speakers: how far they differ, and whether chance would do that."""

import math
import zipfile
from dataclasses import dataclass, fields
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from isogloss.arrays import Array
from isogloss.errors import InputError
from isogloss.evaluation.metrics import accuracy_weights
from isogloss.io.files import atomic_output
from isogloss.io.tracing import note_input

ANSWERS = "answers.npz"


@dataclass(frozen=True)
class Answers:
    """Every row of the results, on every held-out utterance of one protocol."""

    keys: Array
    groups: Array  # speakers, joined where they share a recording
    classes: Array
    truth: Array
    systems: Array
    answers: Array  # systems by utterances

    def write(self, path: Path) -> None:
        with atomic_output(path) as stream:
            np.savez_compressed(stream, **vars(self))

    @classmethod
    def read(cls, path: Path) -> Self:
        note_input(path)
        try:
            with np.load(path, allow_pickle=False) as stored:
                return cls(*(stored[each.name] for each in fields(cls)))
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile):
            raise InputError(f"{path} is damaged: run its recipe again with --stage 5") from None


class Difference(NamedTuple):
    """Balanced accuracies in per cent, and the second less the first."""

    speakers: int
    first: float
    second: float
    difference: float
    ci_low: float
    ci_high: float
    p_value: float


def paired_difference(first: Array, second: Array, truth: Array, groups: Array) -> Difference:
    """From whether each was right. It is McNemar's test with speakers as clusters (Durkalski et al., 2003).

    The interval has one more speaker's worth of variance, since systems that agree on a few need not be equal.
    """
    weights, owners = 100 * accuracy_weights(truth, balanced=True), np.unique(groups, return_inverse=True)[1]
    gains, shares = np.bincount(owners, weights * (second.astype(int) - first)), np.bincount(owners, weights)
    difference, variance = float(gains.sum()), float(gains @ gains)
    p_value = math.erfc(abs(difference) / math.sqrt(2 * variance)) if variance > 1e-18 else 1.0
    reach = 1.96 * math.sqrt(variance + np.mean(shares**2))
    limits = max(difference - reach, -100.0), min(difference + reach, 100.0)
    return Difference(len(gains), float(weights @ first), float(weights @ second), difference, *limits, p_value)
