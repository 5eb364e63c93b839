"""Transcripts as words, and word errors."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from isogloss.arrays import Array
from isogloss.evaluation.metrics import RESAMPLES
from isogloss.extras import require_extra


def spoken_words(text: str) -> str:
    """As a recogniser writes them: lower case, without punctuation or notes such as [cough] and <noise>."""
    plain = unicodedata.normalize("NFKC", text).lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return " ".join(re.findall(r"[^\W_]+(?:'[^\W_]+)*", re.sub(r"\[[^\]]*\]|<[^>]*>", " ", plain)))


@dataclass(frozen=True)
class Errors:
    """One count an utterance in each array."""

    words: Array
    insertions: Array
    deletions: Array
    substitutions: Array

    @classmethod
    def of(cls, references: Mapping[str, str], hypotheses: Mapping[str, str], keys: Sequence[str]) -> "Errors":
        require_extra("asr", "The word error rate", ("kaldialign",))
        from kaldialign import edit_distance

        def counts(reference: list[str], hypothesis: list[str]) -> list[float]:
            if not reference:  # kaldialign would divide by its length
                return [0, len(hypothesis), 0, 0]
            found = edit_distance(reference, hypothesis)
            return [len(reference), found["ins"], found["del"], found["sub"]]

        rows = [counts(references[key].split(), hypotheses.get(key, "").split()) for key in keys]
        return cls(*np.array(rows, int).reshape(-1, 4).T)

    @property
    def total(self) -> Array:
        return self.insertions + self.deletions + self.substitutions


def rate_with_interval(errors: Array, words: Array, speakers: Array, seed: int) -> tuple[float, float, float]:
    """Errors in per cent of the words, and the 95% bootstrap interval from redrawing whole speakers."""
    owners = np.unique(speakers, return_inverse=True)[1]
    wrong, said = np.bincount(owners, errors), np.bincount(owners, words)
    draws = np.random.default_rng(seed).multinomial(len(said), np.full(len(said), 1 / len(said)), RESAMPLES)
    low, high = np.percentile(100 * (draws @ wrong) / np.maximum(draws @ said, 1), [2.5, 97.5]).tolist()
    return float(100 * wrong.sum() / max(1, said.sum())), low, high
