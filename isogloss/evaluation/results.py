"""The rows of `results.tsv`."""

from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import get_type_hints

import numpy as np

from isogloss.arrays import Array
from isogloss.evaluation.metrics import CROSS_VALIDATED_VARIANCE, balanced_accuracy, speaker_interval
from isogloss.io.files import read_tsv, to_tsv


@dataclass(frozen=True)
class Result:
    system: str
    protocol: str
    accuracy: float
    balanced_accuracy: float
    ci_low: float  # the 95% interval of the balanced accuracy
    ci_high: float
    tested: int
    skipped: int

    @property
    def figure(self) -> str:
        return f"{self.balanced_accuracy:.1f}% (95% interval {self.ci_low:.1f} to {self.ci_high:.1f})"


def measure(
    answers: Mapping[str, Array], truth: Array, speakers: Array, protocol: str, skipped: int, folds: int = 1
) -> list[Result]:
    correct = np.stack(list(answers.values())) == truth
    figures = np.column_stack(
        [
            100 * correct.mean(axis=1),
            balanced_accuracy(correct, truth),
            *speaker_interval(correct, truth, speakers, CROSS_VALIDATED_VARIANCE if folds > 1 else 1),
        ]
    )
    return [
        Result(system, protocol, accuracy, balanced, low, high, len(truth), skipped)
        for system, (accuracy, balanced, low, high) in zip(answers, figures.round(2).tolist(), strict=True)
    ]


def format_results(results: Iterable[Result]) -> str:
    return to_tsv([[column.name for column in fields(Result)], *map(astuple, results)])


def read_results(path: Path) -> list[Result]:
    kinds = get_type_hints(Result)
    return [Result(**{name: kind(row[name]) for name, kind in kinds.items()}) for row in read_tsv(path)]
