"""Accuracy, its interval over speakers, confusions and calibration error. Classes are numbered from 0."""

import numpy as np

from isogloss.arrays import Array

# In cross-validation, each speaker helps to predict those who help to predict them, so errors are not independent.
CROSS_VALIDATED_VARIANCE = 1.6


def accuracy_weights(truth: Array, balanced: bool) -> Array:
    """Each utterance's share of the accuracy, or of the balanced accuracy (mean recall)."""
    weights = 1 / np.bincount(truth)[truth] if balanced else np.ones(len(truth))
    return weights / weights.sum()


def balanced_accuracy(correct: Array, truth: Array) -> Array:
    """In per cent. `correct` has one column an utterance, and any number of rows."""
    return 100 * correct @ accuracy_weights(truth, balanced=True)


def speaker_interval(correct: Array, truth: Array, speakers: Array, inflation: float = 1.0) -> tuple[Array, Array]:
    """The 95% interval of each row's balanced accuracy, after Korn and Graubard (1998).

    It is Clopper and Pearson's, for as many independent trials as would have the variance that the speakers show.
    The classes share four imagined speakers, half of them wrong, since a few who agree do not prove certainty.
    """
    from scipy.special import betaincinv, stdtrit

    classes = np.unique(truth)
    variance, moderated, doubt = np.zeros((3, len(correct)))
    imagined = 2 / len(classes)  # of a speaker, for each of right and wrong
    for label in classes:
        _, owners, sizes = np.unique(speakers[truth == label], return_inverse=True, return_counts=True)
        right = np.zeros((len(sizes), len(correct)))
        np.add.at(right, owners, correct[:, truth == label].T)
        shares = sizes / sizes.sum()
        worth = 1 / (shares @ shares)  # in speakers with equal numbers of utterances
        recall = (worth * right.sum(axis=0) / sizes.sum() + imagined) / (worth + 2 * imagined)
        squares = worth**2 * shares**2 @ (right / sizes[:, None] - recall) ** 2 + imagined * (
            recall**2 + (1 - recall) ** 2
        )
        freedom = worth + 2 * imagined - 1
        own = squares / (freedom * (freedom + 1) * len(classes) ** 2)
        variance, moderated, doubt = variance + own, moderated + recall / len(classes), doubt + own**2 / max(freedom, 1)
    # The variance is itself an estimate, with Satterthwaite's degrees of freedom.
    widening = inflation * (stdtrit(variance**2 / doubt, 0.975) / 1.96) ** 2
    trials = moderated * (1 - moderated) / (widening * variance)
    successes = trials * (balanced_accuracy(correct, truth) / 100).clip(0, 1).round(12)
    low = np.where(successes > 0, betaincinv(successes, trials - successes + 1, 0.025), 0)
    return 100 * low, 100 * np.where(successes < trials, betaincinv(successes + 1, trials - successes, 0.975), 1)


def confusion(truth: Array, answers: Array, classes: int) -> Array:
    """In per cent of each true class (a row)."""
    counts = np.bincount(truth * classes + answers, minlength=classes**2).reshape(classes, classes)
    return 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


def calibration_error(confidence: Array, correct: Array, bins: int = 10) -> float:
    """Expected calibration error: the mean gap between confidence and accuracy, over bins of equal width."""
    places = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(abs(np.bincount(places, confidence - correct)).sum() / len(correct))


def area_under_roc(higher: Array, lower: Array) -> float:
    """The chance that one of `higher` is above one of `lower`. A tie counts half."""
    below = [np.searchsorted(np.sort(lower), higher, side) for side in ("left", "right")]
    return float(np.mean(below) / len(lower))
