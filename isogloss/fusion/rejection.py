"""Telling speech that is unlike any of a model's classes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from isogloss.arrays import Array

FALSE_ALARMS = 0.04  # the share of a model's own classes that may be called unknown, under any protocol
_MOST_RATIO = 3


def signs(scores: Array, background: Array, seconds: Array, left_out: Array | None = None) -> Array:
    """The logs of the top class's lead over the mean and of the length, and any unknown class's lead beside that.

    `left_out` is a class for each utterance to strike from its scores, as if the model lacked it.
    """
    present = np.arange(scores.shape[1]) != (-1 if left_out is None else left_out[:, None])
    top, mean = scores.max(axis=1, where=present, initial=-np.inf), scores.mean(axis=1, where=present)
    lead = (top - mean).clip(1e-6)
    rivals = [((background.max(axis=1) - mean) / lead).clip(-_MOST_RATIO, _MOST_RATIO)] if background.size else []
    return np.column_stack([np.log(lead), np.log(seconds), *rivals])


@dataclass(frozen=True)
class Rejection:
    """A logistic regression on `signs`, and the log-odds above which the answer is `unknown`."""

    coefficients: list[float]  # a constant, then one for each sign
    longest: float  # the log of the seconds beyond which the fit saw nothing
    threshold: float = 0.0

    def log_odds(self, found: Array) -> Array:
        held = np.column_stack([found[:, 0], found[:, 1].clip(max=self.longest), found[:, 2:]])
        return self.coefficients[0] + held @ self.coefficients[1:]

    @classmethod
    def fit(cls, known: list[Array], unknown: list[Array]) -> Self:
        """From the signs of held-out speech: that of the classes under each protocol, and each kind of unknown."""
        from sklearn.linear_model import LogisticRegression

        found = np.vstack([*known, *unknown])
        weights = np.hstack(
            [np.full(len(part), 1 / len(part) / len(side)) for side in (known, unknown) for part in side]
        )
        centre, spread = found.mean(axis=0), found.std(axis=0) + 1e-9
        is_unknown = np.arange(len(found)) >= sum(map(len, known))
        fitted = LogisticRegression().fit((found - centre) / spread, is_unknown, weights * len(found) / 2)
        slopes = fitted.coef_[0] / spread
        bare = cls([float(fitted.intercept_[0] - centre @ slopes), *slopes.tolist()], float(found[:, 1].max()))
        limits = (np.quantile(bare.log_odds(part), 1 - FALSE_ALARMS, method="higher") for part in known)
        # Under even odds, the speech is more like the classes than not, however sure of them the fit is.
        return cls(bare.coefficients, bare.longest, float(max(0, *limits)))
