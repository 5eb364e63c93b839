from itertools import pairwise

import numpy as np
import pytest
from scipy.linalg import subspace_angles
from scipy.special import logsumexp, softmax
from scipy.stats import norm
from sklearn.mixture import GaussianMixture

from isogloss.errors import InputError
from isogloss.gmm.diagonal import DiagonalGmm
from isogloss.gmm.ivector import IvectorExtractor
from isogloss.gmm.ivector_training import Trainer, train_extractor
from isogloss.gmm.statistics import Statistics
from isogloss.gmm.supervector import supervectors
from isogloss.gmm.ubm_training import em_step, sample_frames, train_ladder

RNG = np.random.default_rng(0)
GMM = DiagonalGmm(RNG.dirichlet(np.full(8, 20)), 4 * RNG.normal(size=(8, 5)), RNG.uniform(0.5, 1.5, (8, 5)))
TRUE_T = 0.4 * RNG.normal(size=(40, 3))


def draw(count, seed, shift=0):
    rng = np.random.default_rng(seed)
    chosen = rng.choice(8, count, p=GMM.weights)
    return (
        GMM.means[chosen]
        + np.sqrt(GMM.variances[chosen]) * ((np.zeros((8, 5)) + shift)[chosen] + rng.normal(size=(count, 5)))
    ).astype(np.float32)


UTTERANCES = [draw(300, seed, (TRUE_T @ RNG.normal(size=3)).reshape(8, 5)) for seed in range(80)]
STATISTICS = Statistics.collect(GMM, UTTERANCES)


def joint(gmm, frames):
    return np.log(gmm.weights) + norm.logpdf(frames[:, None].astype(float), gmm.means, np.sqrt(gmm.variances)).sum(
        axis=2
    )


def posterior(loadings, row):
    precision = np.eye(loadings.shape[1]) + loadings.T @ (np.repeat(STATISTICS.counts[row], 5)[:, None] * loadings)
    return np.linalg.solve(precision, loadings.T @ STATISTICS.flat_offsets[row]), np.linalg.inv(precision)


@pytest.mark.parametrize("offset", [0, 1e4])
def test_likelihoods_and_statistics_against_scipy(offset):
    gmm, frames = DiagonalGmm(GMM.weights, GMM.means + offset, GMM.variances), draw(5000, 1) + np.float32(offset)
    np.testing.assert_allclose(gmm.log_likelihoods(frames), logsumexp(joint(gmm, frames), axis=1), atol=2e-4)
    shares, found = softmax(joint(gmm, frames), axis=1), Statistics.collect(gmm, [frames])
    np.testing.assert_allclose(found.counts[0], shares.sum(axis=0), rtol=1e-4)
    wanted = np.einsum("tc,tcd->cd", shares, (frames[:, None] - gmm.means) / np.sqrt(gmm.variances))
    np.testing.assert_allclose(found.offsets[0], wanted, atol=0.01)


def test_a_supervector_is_the_shift_of_the_map_means():
    shares = softmax(joint(GMM, UTTERANCES[0]), axis=1)
    adapted = (shares.T @ UTTERANCES[0] + 16 * GMM.means) / (shares.sum(axis=0)[:, None] + 16)
    wanted = (adapted - GMM.means) * np.sqrt(GMM.weights[:, None] / GMM.variances)
    np.testing.assert_allclose(supervectors(STATISTICS, 16, 0.5)[0], wanted.ravel(), atol=1e-4)


@pytest.mark.parametrize("stepwise", [True, False])
def test_the_ubm_is_as_likely_as_scikit_learns(stepwise):
    frames, held_out = draw(30_000, 2), draw(5000, 3)
    theirs = GaussianMixture(16, covariance_type="diag", random_state=0).fit(frames).score(held_out)
    (ours,) = train_ladder(frames.copy(), [16], 5, stepwise, 0)
    assert ours.log_likelihoods(held_out).mean() > theirs - 0.02


def test_em_never_lowers_the_likelihood():
    gmm, history = DiagonalGmm(GMM.weights, GMM.means[::-1] / 2, GMM.variances * 4), []
    for _ in range(8):
        gmm, likelihood = em_step(gmm, draw(5000, 4))
        history.append(likelihood)
    assert all(later > earlier - 1e-5 for earlier, later in pairwise(history)) and history[-1] > history[0] + 1


def test_variances_far_from_zero_and_a_constant_column():
    frames = np.random.default_rng(0).normal([1e5, -1e5, 7], [1, 3, 0], (20_000, 3)).astype(np.float32)
    (gmm,) = train_ladder(frames, [1], 2, True, 0)
    np.testing.assert_allclose(gmm.variances[0, :2], [1, 9], rtol=0.05)
    assert 0 < gmm.variances[0, 2] < 0.1


def test_a_size_is_the_same_whatever_else_is_on_the_ladder_and_on_any_threads(monkeypatch):
    monkeypatch.setenv("ISOGLOSS_NUM_THREADS", "1")
    (alone,) = train_ladder(draw(40_000, 5), [12], 2, True, 0)
    monkeypatch.setenv("ISOGLOSS_NUM_THREADS", "3")
    _, among, _ = train_ladder(draw(40_000, 5), [5, 12, 32], 2, True, 0)
    np.testing.assert_array_equal(alone.means, among.means)


def test_too_few_frames_are_refused_with_both_numbers():
    with pytest.raises(InputError, match="found 10 frames, and 64 Gaussians need 128"):
        next(train_ladder(draw(10, 0), [64], 5, True, 0))


def test_the_sample_covers_early_and_late_utterances_alike():
    sample = sample_frames((np.full((500, 1), number, np.float32) for number in range(100)), 5000, 0)[:, 0]
    assert len(sample) == 5000 and abs(sample.mean() - 49.5) < 2 and abs(sample[:500].mean() - 49.5) < 5


def test_ivectors_of_every_nested_rank_against_the_formula():
    loadings = RNG.normal(size=(40, 7)).astype(np.float32)
    for rank, found in zip([2, 7, 4], IvectorExtractor(loadings, 8).extract(STATISTICS, [2, 7, 4]), strict=True):
        np.testing.assert_allclose(found, [posterior(loadings[:, :rank], row)[0] for row in range(80)], atol=1e-4)


@pytest.mark.parametrize("rank", [1, 4, 5])
def test_an_iteration_of_t_against_the_formula(rank):
    loadings = 0.1 * RNG.normal(size=(40, rank)).astype(np.float32)
    means, covariances = map(np.array, zip(*(posterior(loadings, row) for row in range(80)), strict=True))
    seconds = covariances + means[:, :, None] * means[:, None]
    solved = [
        STATISTICS.offsets[:, c].T @ means @ np.linalg.inv(np.tensordot(STATISTICS.counts[:, c], seconds, 1))
        for c in range(8)
    ]
    wanted = np.vstack(solved) @ np.linalg.cholesky(seconds.mean(axis=0))
    np.testing.assert_allclose(Trainer(STATISTICS, rank).step(loadings)[0], wanted, atol=1e-4)


@pytest.mark.parametrize(("start", "iterations"), [("svd", 3), ("random", 10)])
def test_training_recovers_the_true_subspace(start, iterations):
    found = train_extractor(STATISTICS, 6, iterations, start, 0)
    assert subspace_angles(found.truncated(3).loadings, TRUE_T).max() < 0.2


@pytest.mark.parametrize("start", ["svd", "random"])
def test_a_rank_above_the_number_of_utterances_even_with_repeats(start):
    few = Statistics.collect(GMM, UTTERANCES[:5] * 2)
    (found,) = train_extractor(few, 30, 3, start, 0).extract(STATISTICS, [30])
    assert found.shape == (80, 30) and np.isfinite(found).all() and found[:, :3].std(axis=0).min() > 0.1
