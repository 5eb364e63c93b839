"""The rows of `results.tsv`."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import get_type_hints

import numpy as np

from isogloss.arrays import Array
from isogloss.evaluation.detection import average_cost, equal_error_rate, likelihood_ratios, log_cost, macro_f1, trials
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
    cavg: float = math.nan  # in per cent, like all but cllr, which is in bits
    eer: float = math.nan
    cllr: float = math.nan
    macro_f1: float = math.nan

    @property
    def figure(self) -> str:
        return f"{self.balanced_accuracy:.1f}% (95% interval {self.ci_low:.1f} to {self.ci_high:.1f})"


def _detection(answers: Array, probabilities: Array, truth: Array) -> tuple[float, ...]:
    ratios = likelihood_ratios(probabilities)
    cavg, eer, f1 = average_cost(ratios, truth), equal_error_rate(*trials(ratios, truth)), macro_f1(answers, truth)
    return round(100 * cavg, 2), round(100 * eer, 2), round(log_cost(ratios, truth), 3), round(100 * f1, 2)


def measure(
    systems: Mapping[str, tuple[Array, Array]],
    truth: Array,
    speakers: Array,
    protocol: str,
    skipped: int,
    folds: int = 1,
) -> list[Result]:
    """From each system's answers and probabilities."""
    correct = np.stack([answers for answers, _ in systems.values()]) == truth
    figures = np.column_stack(
        [
            100 * correct.mean(axis=1),
            balanced_accuracy(correct, truth),
            *speaker_interval(correct, truth, speakers, CROSS_VALIDATED_VARIANCE if folds > 1 else 1),
        ]
    )
    return [
        Result(system, protocol, accuracy, balanced, low, high, len(truth), skipped, *_detection(*own, truth))
        for (system, own), (accuracy, balanced, low, high) in zip(
            systems.items(), figures.round(2).tolist(), strict=True
        )
    ]


def format_results(results: Iterable[Result]) -> str:
    return to_tsv([[column.name for column in fields(Result)], *map(astuple, results)])


def read_results(path: Path) -> list[Result]:
    kinds = get_type_hints(Result)
    return [Result(**{name: kind(row[name]) for name, kind in kinds.items() if name in row}) for row in read_tsv(path)]
