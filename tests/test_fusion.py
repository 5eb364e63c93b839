import itertools
import random
import sys
from collections import Counter
from dataclasses import asdict
from types import SimpleNamespace

import numpy as np
import pytest
from deap import tools
from helpers import run
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.metrics import balanced_accuracy_score

from isogloss.errors import InputError
from isogloss.evaluation.folds import deal, folds_of
from isogloss.evaluation.metrics import accuracy_weights, calibration_error
from isogloss.fusion import genetic
from isogloss.fusion.calibration import Calibration
from isogloss.fusion.genetic import evolve, universal_sample
from isogloss.fusion.rules import Fitness, as_points, fused, score_scales
from isogloss.fusion.selection import Chooser, Fusion, FusionSettings
from isogloss.io.data_dir import DataDir


def panel(skills, seed=0, count=200, classes=4):
    rng = np.random.default_rng(seed)
    truth = rng.integers(classes, size=count)
    return (
        rng.normal(size=(len(skills), count, classes)) + np.array(skills)[:, None, None] * np.eye(classes)[truth]
    ).astype(np.float32), truth


@pytest.mark.filterwarnings("ignore")
@given(st.integers(0, 1000), st.integers(1, 8), st.sampled_from(["vote", "score"]))
def test_population_fitness_equals_scoring_each_selection(seed, systems, rule):
    scores, truth = panel([1] * systems, seed, 40)
    points = as_points(scores, rule, score_scales(scores))
    bits = np.random.default_rng(seed).random((10, systems)) < 0.6
    wanted = [balanced_accuracy_score(truth, fused(points, row).argmax(axis=1)) if row.any() else -1 for row in bits]
    np.testing.assert_allclose(Fitness(points, truth, accuracy_weights(truth, True))(bits), wanted)


@given(st.integers(0, 1000))
def test_the_majority_wins_then_rank_and_order_never_matters(seed):
    scores, _ = panel([0] * 4, seed, 30)
    answers = fused(as_points(scores, "vote", np.ones(4)), np.ones(4)).argmax(axis=1)
    for own, answer in zip(scores.transpose(1, 0, 2), answers, strict=True):
        votes, points = Counter(own.argmax(axis=1)), own.argsort(axis=1).argsort(axis=1).sum(axis=0)
        assert answer == max(range(4), key=lambda label: (votes[label], points[label], -label))
    np.testing.assert_array_equal(
        fused(as_points(scores[::-1], "vote", np.ones(4)), np.ones(4)).argmax(axis=1), answers
    )


@pytest.mark.parametrize("seed", range(5))
def test_with_four_systems_every_subset_is_tried(seed):
    scores, truth = panel([0.2, 1.5, 1.0, -1], seed)
    settings = FusionSettings("vote", True, 0, 0, 0, False, False, seed)
    named = dict(zip("abcd", scores, strict=True))
    fusion = Chooser(named, truth, np.arange(200), settings).rows(dict.fromkeys("abcd", "lda"), [])["fusion"]
    points = as_points(scores, "vote", np.ones(4))
    best = max(
        balanced_accuracy_score(truth, fused(points, np.array(bits)).argmax(axis=1))
        for bits in itertools.product([0, 1], repeat=4)
        if any(bits)
    )
    assert (
        balanced_accuracy_score(truth, fusion(named, np.ones((0, 200)), np.ones(200)).argmax(axis=1))
        == pytest.approx(best)
        == fusion.history[-1]["best"]
    )


def test_the_ga_climbs_where_random_search_cannot():
    target = np.random.default_rng(0).random(80) < 0.5
    outcome = evolve(lambda bits: (bits == target).mean(axis=1), 80, 300, 80, seed=1)
    best = [record["best"] for record in outcome.history]
    assert outcome.fitness == 1 and best[0] < 0.75 and best == sorted(best)


@pytest.mark.parametrize("operator", ["_select", "_mate", "_mutate"])
def test_the_ga_is_slower_to_climb_without_any_one_operator(monkeypatch, operator):
    target = np.random.default_rng(0).random(150) < 0.5

    def reached():
        return np.mean([evolve(lambda bits: (bits == target).mean(1), 150, 60, 80, seed).fitness for seed in range(8)])

    whole = reached()
    without = {"_select": lambda ranked, count, rng: ranked[rng.permutation(len(ranked))[:count]]}
    monkeypatch.setattr(genetic, operator, without.get(operator, lambda bits, rng: bits.copy()))
    assert reached() < whole - 0.01


def test_resampled_selection_weights_the_good_systems():
    scores, truth = panel([1.2, 1.2, 1.2, -0.5])
    settings = FusionSettings("score", True, 0, 0, 10, False, False, 0)
    weights = (
        Chooser(dict(zip("abcd", scores, strict=True)), truth, np.arange(200), settings)
        .rows(dict.fromkeys("abcd", ""), [])["fusion"]
        .weights
    )
    assert min(weights[name] for name in "abc") > 0.7 and weights.get("d", 0) < 0.3


def test_universal_sampling_equals_deaps():
    weights = np.arange(50, 0, -1)
    population = [
        SimpleNamespace(place=place, fitness=type("Fit", (float,), {"values": (weight,)})(weight))
        for place, weight in enumerate(weights)
    ]
    random.seed(3)
    offset = random.random()
    random.seed(3)
    assert universal_sample(weights, 45, offset).tolist() == [
        one.place for one in tools.selStochasticUniversalSampling(population, 45)
    ]


def test_a_seed_gives_one_selection_under_any_hash_seed():
    script = (
        "import numpy as np; from isogloss.fusion.selection import *; rng = np.random.default_rng(0);"
        "scores = {f's{n}': rng.normal(size=(60, 3)) for n in range(30)};"
        "chooser = Chooser(scores, np.arange(60) % 3, np.arange(60), FusionSettings('vote', True, 40, 5, 0, True, "
        "False, 7));"
        "print(chooser.rows({name: name[-1] for name in scores}, []))"
    )
    assert len({run(sys.executable, "-c", script, env={"PYTHONHASHSEED": seed}).stdout for seed in "12"}) == 1


def test_calibration_learns_how_confidence_depends_on_the_conditions():
    rng = np.random.default_rng(0)
    scores, known = rng.normal(size=(20_000, 5)), rng.uniform(-1, 1, (20_000, 2))
    true = softmax(scores * np.exp(0.5 + known @ [0.8, -0.6])[:, None], axis=1)
    truth = (rng.random(20_000)[:, None] > true.cumsum(axis=1)).sum(axis=1)
    calibration = Calibration.fit(scores, known, truth, np.ones(20_000), 20_000)
    np.testing.assert_allclose(calibration.coefficients, [0.5, 0.8, -0.6], atol=0.06)
    found, correct = calibration.probabilities(scores, known), scores.argmax(axis=1) == truth
    np.testing.assert_allclose(found.sum(axis=1), 1)
    assert (
        calibration_error(found.max(axis=1), correct)
        < 0.015
        < 0.05
        < calibration_error(softmax(scores, axis=1).max(axis=1), correct)
    )


@given(st.integers(2, 8), st.integers(0, 100))
def test_no_model_that_serves_a_fold_has_trained_on_it(folds, seed):
    labels = {f"s{number}": "abc"[number % 7 % 3] for number in range(61)}
    dealt = deal(labels, {}, folds, seed)
    for label in "abc":
        sizes = Counter(fold for speaker, fold in dealt.items() if labels[speaker] == label).values()
        assert len(sizes) == folds and max(sizes) - min(sizes) <= 1
    found = folds_of(DataDir(utt2spk={name: name for name in labels}, utt2lang=labels, spk2fold=dealt), seed)
    assert sorted(speaker for outer in found for speaker in outer.test.speakers) == sorted(labels)
    for outer in found:
        assert sorted(speaker for held in outer.inner for speaker in held.speakers) == sorted(outer.test.split.train)
        for held in (outer.test, *outer.inner):
            assert held.speakers <= held.split.scored and not held.split.train & (held.speakers | outer.test.speakers)
    if folds == 3:
        assert len({held.split.name for outer in found for held in (outer.test, *outer.inner)}) == 6


def test_one_fold_is_refused():
    with pytest.raises(InputError, match="2 to 20 folds"):
        folds_of(DataDir(spk2fold={"a": "1", "b": "1"}), 0)


def test_speech_with_the_training_text_has_members_of_its_own_which_survive_storing():
    fusion = Fusion("score", {"any": 1}, {"any": 1}, [], Fusion("score", {"same": 1}, {"same": 1}), np.log(0.1))
    loaded, scores = Fusion.from_stored(asdict(fusion)), {"any": np.eye(2)[[0, 0]], "same": np.eye(2)[[1, 1]]}
    assert loaded == fusion and loaded.members == ["any", "same"]
    assert loaded(scores, np.array([[0.02, 0.3], [0.2, 0.05]]), np.ones(2)).argmax(axis=1).tolist() == [1, 0]
