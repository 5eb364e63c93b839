"""What a model makes of some speech: its evidence, and the answer that follows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from isogloss.arrays import Array

MIXED = "mixed"


@dataclass(frozen=True)
class Answer:
    label: str  # a class, "unknown", "mixed" or "no-speech"
    probability: float | None  # of that label; None for "no-speech"
    probabilities: dict[str, float]  # of every class, given that it is one of them; empty for "no-speech"


NO_SPEECH_ANSWER = Answer("no-speech", None, {})


@dataclass(frozen=True)
class Evidence:
    """A row for each stretch of speech."""

    scores: Array  # a column for each class
    background: Array  # a column for each class of unknown speech
    known: Array  # the conditions that they were given under, of which the first is the log of the length
    mixed: float = 0.0  # how sure it is that a man and a woman both speak, if that is clear

    @property
    def lengths(self) -> Array:
        return np.exp(self.known[:, 0])

    def rows(self, chosen: Array | slice) -> "Evidence":
        return Evidence(self.scores[chosen], self.background[chosen], self.known[chosen])

    @classmethod
    def joined(cls, parts: Sequence["Evidence"]) -> Self:
        scores, background, known = map(
            np.vstack, zip(*((each.scores, each.background, each.known) for each in parts), strict=True)
        )
        return cls(scores, background, known)

    def pooled(self, lengths: Array | None = None) -> "Evidence":
        """As of one long utterance, in which each row counts by its length."""
        lengths = self.lengths if lengths is None else lengths
        shares = lengths[None] / lengths.sum()
        known = np.column_stack([np.log([lengths.sum()]), shares @ self.known[:, 1:]])
        return Evidence(shares @ self.scores, shares @ self.background, known)
