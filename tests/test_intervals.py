"""By simulation, the 95% intervals cover the truth at least 93% of the time."""

import numpy as np
import pytest

from isogloss.evaluation.metrics import CROSS_VALIDATED_VARIANCE, speaker_interval

TRIALS = 2000
SIZES = {"few": [3, 3], "18": [6, 6, 6], "uneven": [3, 5, 80], "many": [5] * 11, "large": [150, 25, 40, 60]}
RECALLS = {"chance": [0.33], "middling": [0.6, 0.8], "high": [0.93], "near-perfect": [0.99], "one-weak": [0.7, 1, 1]}


def coverage(correct, truth, speakers, wanted, inflation=1):
    low, high = speaker_interval(correct, truth, speakers, inflation)
    assert (high - low).min() > 0.5 and low.min() >= 0 and high.max() <= 100
    return np.mean((low <= 100 * wanted) & (100 * wanted <= high))


@pytest.mark.parametrize("clips", [1, 12])
@pytest.mark.parametrize("recalls", RECALLS)
@pytest.mark.parametrize("sizes", SIZES)
def test_new_speakers(sizes, recalls, clips):
    """A speaker has up to `clips` utterances, and an accuracy of their own about their class's."""
    rng, sizes = np.random.default_rng(0), SIZES[sizes]
    recalls, classes = np.resize(RECALLS[recalls], len(sizes)), np.repeat(np.arange(len(sizes)), sizes)
    own = rng.beta(2 * recalls[classes], 2 * (1 - recalls[classes]) + 1e-9, (TRIALS, len(classes)))
    speakers = np.repeat(np.arange(len(classes)), rng.integers(1, clips + 1, len(classes)))
    correct = rng.random((TRIALS, len(speakers))) < own[:, speakers]
    assert coverage(correct, classes[speakers], speakers, recalls.mean()) >= 0.93


@pytest.mark.parametrize(("classes", "each"), [(2, 6), (3, 6), (2, 60), (3, 30), (11, 12)])
def test_random_labels_under_cross_validation(classes, each):
    rng, truth = np.random.default_rng(0), np.repeat(np.arange(classes), each)
    vectors, folds = rng.normal(size=(TRIALS, len(truth), 20)), np.arange(len(truth)) % 3
    correct = np.zeros((TRIALS, len(truth)), bool)
    for fold in range(3):
        means = np.eye(classes)[truth[folds != fold]].T @ vectors[:, folds != fold]
        correct[:, folds == fold] = (vectors[:, folds == fold] @ means.mT).argmax(axis=2) == truth[folds == fold]
    assert coverage(correct, truth, np.arange(len(truth)), 1 / classes, CROSS_VALIDATED_VARIANCE) >= 0.93


def test_with_many_speakers_it_is_the_usual_interval_and_repeats_do_not_narrow_it():
    truth, correct = np.arange(2000) % 4, np.random.default_rng(0).random((1, 2000)) < 0.7
    low, high = speaker_interval(correct, truth, np.arange(2000))
    assert high - low == pytest.approx(2 * 196 * np.sqrt(0.21 / 2000), rel=0.05)
    repeated = speaker_interval(correct.repeat(5, axis=1), truth.repeat(5), np.arange(2000).repeat(5))
    np.testing.assert_allclose(repeated, (low, high))
