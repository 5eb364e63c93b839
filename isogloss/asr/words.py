"""Transcripts as words, and word errors."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from isogloss.arrays import Array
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


def rate_with_interval(errors: Array, words: Array, speakers: Array) -> tuple[float, float, float]:
    """Errors in per cent of the words, and Student's 95% interval from how the speakers differ.

    The variance has a few errors' worth added, since speakers who happen to agree do not prove certainty.
    """
    from scipy.special import stdtrit

    owners = np.unique(speakers, return_inverse=True)[1]
    wrong, said, freedom = np.bincount(owners, errors), np.bincount(owners, words), max(1, owners.max())
    rate = wrong.sum() / (total := max(1, said.sum()))
    reach = stdtrit(freedom, 0.975) * np.sqrt(np.square(wrong - rate * said).sum() * len(said) / freedom + 2) / total
    lowest = 0 if (errors >= 0).all() and rate else -np.inf  # a difference between two conditions may be negative
    return float(100 * rate), float(100 * max(rate - reach, lowest)), float(100 * (rate + reach))
