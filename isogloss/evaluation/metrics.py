"""Accuracy, its interval over speakers, confusions and calibration error. Classes are numbered from 0."""

import numpy as np

from isogloss.arrays import Array

RESAMPLES = 2000


def accuracy_weights(truth: Array, balanced: bool) -> Array:
    """Each utterance's share of the accuracy, or of the balanced accuracy (mean recall)."""
    weights = 1 / np.bincount(truth)[truth] if balanced else np.ones(len(truth))
    return weights / weights.sum()


def balanced_accuracy(correct: Array, truth: Array) -> Array:
    """In per cent. `correct` has one column an utterance, and any number of rows."""
    return 100 * correct @ accuracy_weights(truth, balanced=True)


def speaker_interval(correct: Array, truth: Array, speakers: Array, seed: int) -> tuple[Array, Array]:
    """The 95% bootstrap interval of each row's balanced accuracy, redrawing whole speakers within each class."""
    rng = np.random.default_rng(seed)
    classes = np.unique(truth)
    resampled = np.zeros((RESAMPLES, len(correct)))
    for label in classes:
        _, owners, utterances = np.unique(speakers[truth == label], return_inverse=True, return_counts=True)
        right = np.zeros((len(utterances), len(correct)))
        np.add.at(right, owners, correct[:, truth == label].T)
        draws = rng.multinomial(len(utterances), np.full(len(utterances), 1 / len(utterances)), RESAMPLES)
        resampled += draws @ right / (draws @ utterances)[:, None]
    low, high = np.percentile(100 * resampled / len(classes), [2.5, 97.5], axis=0)
    return low, high


def confusion(truth: Array, answers: Array, classes: int) -> Array:
    """In per cent of each true class (a row)."""
    counts = np.bincount(truth * classes + answers, minlength=classes**2).reshape(classes, classes)
    return 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


def calibration_error(confidence: Array, correct: Array, bins: int = 10) -> float:
    """Expected calibration error: the mean gap between confidence and accuracy, over bins of equal width."""
    places = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(abs(np.bincount(places, confidence - correct)).sum() / len(correct))
