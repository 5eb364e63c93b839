"""The thesis's third classifier: shift the pitch until the first two agree."""

from collections.abc import Callable

import numpy as np

from isogloss.arrays import Array

FEMALE, MALE = range(2)
MOST_SEMITONES = 2
SHIFTS = (-2, -1, 1, 2)


def loop_back(opinions: Callable[[int], tuple[int, ...] | None]) -> tuple[int, int]:
    """The gender, and how many semitones of shift it took.

    `opinions` gives the answers of the codebook and of pitch in context, on the audio shifted by some
    semitones, or None if no voiced frame is left.
    """
    unshifted = opinions(0)
    assert unshifted is not None
    if unshifted[0] == unshifted[1]:
        return unshifted[0], 0
    for semitones in range(1, MOST_SEMITONES + 1):
        male, female = opinions(-semitones) == (MALE, MALE), opinions(semitones) == (FEMALE, FEMALE)
        if male != female:
            return MALE if male else FEMALE, semitones
    return unshifted[1], MOST_SEMITONES


def as_scores(gender: int, semitones: int) -> Array:
    """An answer that took a larger shift is less sure."""
    return np.eye(2)[gender] * (MOST_SEMITONES + 1 - semitones)


def semitones_taken(scores: Array) -> Array:
    return MOST_SEMITONES + 1 - scores.max(axis=1)
