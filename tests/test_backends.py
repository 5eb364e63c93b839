import logging
import tracemalloc

import numpy as np
import pytest
from scipy.linalg import eigh, subspace_angles
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.neighbors import kneighbors_graph
from sklearn.utils.estimator_checks import check_estimator

from isogloss.backends.iterative import IterativeDiscriminant
from isogloss.backends.large import IterativeRidge, neighbour_graph
from isogloss.backends.projections import RegularizedLDA, SemiSupervisedDA
from isogloss.errors import InputError
from isogloss.io.files import write_text
from isogloss.io.tables import read_table, write_entries
from isogloss.links.base import Role, Training
from isogloss.links.chain import LINKS, parse_link
from isogloss.links.projections import Nca
from isogloss.stages import vectors as vectors_stage
from isogloss.stages.scoring import Scoring
from isogloss.stages.utterances import Models, Utterances

X, Y = make_classification(
    300,
    10,
    n_informative=8,
    n_redundant=0,
    n_classes=5,
    n_clusters_per_class=1,
    weights=[0.1, 0.15, 0.2, 0.25],
    random_state=0,
)
TRAINING = Training(X[:200].astype(np.float32), 0, Y[:200], 5)
BACK_ENDS = [kind for kind, link in LINKS.items() if link.role in (Role.PROJECTION, Role.CLASSIFIER)] + [
    "svm-rbf",
    "ldc-auto",
    "iterative_lda-1",
]


def top_directions(numerator, denominator, count=4):
    return eigh(numerator, denominator)[1][:, -count:]


def between():
    offsets = np.array([X[label == Y].mean(axis=0) for label in Y]) - X.mean(axis=0)
    return offsets.T @ offsets / len(X)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        RegularizedLDA(),
        SemiSupervisedDA(),
        IterativeDiscriminant(),
        IterativeDiscriminant(
            classifier=QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=0.1), method="survivor"
        ),
    ],
    ids=repr,
)
def test_scikit_learns_own_checks(estimator):
    check_estimator(estimator)


def test_rlda_without_shrinkage_is_lda():
    ours = RegularizedLDA(2, shrinkage=0.0, pooling=1.0, balanced=False).fit(X, Y)
    assert subspace_angles(ours.components_.T, LinearDiscriminantAnalysis().fit(X, Y).scalings_[:, :2]).max() < 1e-4


def test_rlda_against_friedmans_formulas():
    scatters = [np.cov(X[label == Y].T, bias=True) * (label == Y).sum() for label in range(5)]
    mixed = np.mean(
        [
            (0.7 * own + 0.3 * sum(scatters)) / (0.7 * (label == Y).sum() + 0.3 * 300)
            for label, own in enumerate(scatters)
        ],
        axis=0,
    )
    wanted = top_directions(between(), 0.8 * mixed + 0.2 * np.trace(mixed) / 10 * np.eye(10), 2)
    assert subspace_angles(RegularizedLDA(2, 0.2, 0.3, balanced=False).fit(X, Y).components_.T, wanted).max() < 1e-6


def test_sda_against_the_papers_eigenproblem():
    extra = np.random.default_rng(0).normal(size=(50, 10))
    points = np.vstack([X, extra])
    graph = np.zeros((350, 350))
    np.put_along_axis(graph, np.argsort(((points[:, None] - points) ** 2).sum(axis=2), axis=1)[:, 1:6], 1, axis=1)
    graph = np.maximum(graph, graph.T)
    roughness = points.T @ (np.diag(graph.sum(axis=1)) - graph) @ points / graph.sum()
    wanted = top_directions(between(), np.cov(X.T, bias=True) + 2 * roughness, 2)
    ours = SemiSupervisedDA(2, 5, 2.0, 0.0, balanced=False).fit(X, Y, extra)
    assert subspace_angles(ours.components_.T, wanted).max() < 1e-4


def test_the_graph_still_counts_under_full_shrinkage():
    with_graph, without = (SemiSupervisedDA(2, graph_weight=weight, shrinkage=1.0).fit(X, Y) for weight in (1.0, 0.0))
    assert subspace_angles(with_graph.components_.T, without.components_.T).max() > 0.01


def test_iterative_lda_against_one_vector_at_a_time_and_shares_its_refits(monkeypatch):
    survivors, most_first, shares = [], [], []
    for vector in X[200:, None]:
        remaining, firsts, dropped = list(range(5)), [], []
        while len(remaining) > 1:
            kept = np.isin(Y[:200], remaining)
            ranking = LinearDiscriminantAnalysis().fit(X[:200][kept], Y[:200][kept]).predict_proba(vector)[0]
            firsts.append(remaining[ranking.argmax()])
            dropped.append(remaining.pop(ranking.argmin()))
        survivors += remaining
        most_first.append(max(remaining + dropped[::-1], key=(firsts + remaining).count))
        shares.append((firsts + remaining).count(most_first[-1]) / 5)
    assert survivors != most_first
    assert np.mean(IterativeDiscriminant(method="survivor").fit(X[:200], Y[:200]).predict(X[200:]) == survivors) >= 0.98
    ours = IterativeDiscriminant().fit(X[:200], Y[:200])
    assert np.mean(np.isclose(ours.confidence(X[200:]), shares)) >= 0.97
    fits, original = [], RegularizedLDA.fit
    monkeypatch.setattr(RegularizedLDA, "fit", lambda self, x, y: fits.append(frozenset(y)) or original(self, x, y))
    assert np.mean(ours.predict(X[200:]) == most_first) >= 0.98
    assert len(fits) == len(set(fits)) <= 26


@pytest.mark.parametrize("name", BACK_ENDS)
def test_a_link_does_the_same_once_saved_and_loaded(tmp_path, name):
    link, loaded, test = parse_link(name), parse_link(name), X[200:].astype(np.float32)
    link.fit(TRAINING)
    link.save(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == set(link.files)
    loaded.load(tmp_path)
    np.testing.assert_array_equal(loaded.apply(test), link.apply(test))
    if link.role == Role.CLASSIFIER:
        assert np.mean(link.apply(test).argmax(axis=1) == Y[200:]) > 0.5


@pytest.mark.parametrize("name", [name for name in BACK_ENDS if parse_link(name).role == Role.CLASSIFIER])
@pytest.mark.parametrize("present", [[1, 3], [0, 2, 4]])
def test_a_class_missing_from_training_has_a_column_but_never_wins(name, present):
    kept, link = np.isin(Y, present), parse_link(name)
    link.fit(Training(X[kept], 0, Y[kept], 5))
    scores = link.apply(X[kept])
    assert (
        scores.shape[1] == 5
        and set(scores.argmax(axis=1)) == set(present)
        and np.mean(scores.argmax(axis=1) == Y[kept]) > 0.6
    )


@pytest.mark.parametrize("name", ["lda", "rlda", "sda", "nca"])
@pytest.mark.parametrize("dim", [30, 2000])
def test_few_vectors_and_a_constant_column(name, dim):
    labels = np.arange(12) % 3
    vectors = np.random.default_rng(0).normal(size=(12, dim)) + 3 * labels[:, None] * (np.arange(dim) % 2)
    vectors[:, 0] = 5
    link = parse_link(name)
    link.fit(Training(vectors.astype(np.float32), 0, labels, 3))
    projected = link.apply(vectors)
    assert np.isfinite(projected).all()
    # Plain LDA has only the few directions in which these vectors vary within a class, so finite is all it can be.
    assert name == "lda" or abs(np.corrcoef(projected[:, 0], labels)[0, 1]) > 0.8


def test_class_means_on_one_line_log_the_dimension_kept(caplog):
    caplog.set_level(logging.INFO)
    link = parse_link("lda")
    link.fit(Training(np.vstack([X[:40] + 3 * label for label in range(4)]), 0, np.repeat(range(4), 40), 4))
    assert np.isfinite(link.matrix).all() and "keeps 1 dimensions" in caplog.text


@pytest.mark.parametrize("name", ["lda-5", "rlda-dim=5", "sda-dim=5"])
def test_more_dimensions_than_the_classes_give_are_refused(name):
    with pytest.raises(InputError, match="5 classes give 4 dimensions at most"):
        parse_link(name).fit(TRAINING)


def test_nca_memory_is_no_worse_than_quadratic():
    vectors = np.random.default_rng(0).normal(size=(1000, 400)).astype(np.float32)
    tracemalloc.start()
    parse_link("nca-3").fit(Training(vectors, 0, np.arange(1000) % 10, 10))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * 8 * 1000**2


@pytest.mark.parametrize(("classes", "balanced"), [(2, True), (5, True), (5, False)])
def test_the_large_form_of_ridge_equals_scikit_learns(classes, balanced):
    rng = np.random.default_rng(0)
    labels = np.minimum(rng.geometric(0.4, 300) - 1, classes - 1)
    vectors = (rng.normal(size=(300, 400)) + rng.normal(size=(classes, 400))[labels] / 4 + 3).astype(np.float32)
    ours = IterativeRidge(200.0, balanced).fit(vectors, labels)
    theirs = RidgeClassifier(200.0, class_weight="balanced" if balanced else None).fit(vectors, labels)
    found = (vectors @ ours.coef_.T + ours.intercept_)[:, -1 if classes == 2 else slice(None)]
    np.testing.assert_allclose(found, theirs.decision_function(vectors), atol=0.02)


@pytest.mark.parametrize(("classes", "norm"), [(2, "mean"), (4, "mean"), (4, "z")])
def test_ridge_is_normalised_on_scores_of_vectors_really_left_out(monkeypatch, classes, norm):
    rng = np.random.default_rng(0)
    labels = np.minimum(np.arange(60) % 6, classes - 1)
    vectors = rng.normal(size=(60, 200)) + rng.normal(size=(classes, 200))[labels] / 3 + 1
    alpha, shares = 0.5 * vectors.var(axis=0).sum(), 1 / np.bincount(labels)[labels] / classes

    def scores(kept, tested):
        fitted = Ridge(alpha).fit(vectors[kept], 2 * np.eye(classes)[labels[kept]] - 1, 60 * shares[kept])
        return (found := fitted.predict(tested)) - found.mean(axis=1, keepdims=True)

    left_out = np.vstack([scores(np.arange(60) != row, vectors[[row]]) for row in range(60)])
    wanted = (scores(slice(None), vectors) - shares @ left_out) / (2 if classes == 2 else 1)
    if norm == "z":
        wanted /= [np.cov(left_out[:, c], aweights=shares * (labels != c), ddof=0) ** 0.5 for c in range(classes)]
    link = parse_link(f"ridge-0.5-false-{norm}")
    link.fit(training := Training(vectors, 0, labels, classes, True))
    np.testing.assert_allclose(link.apply(vectors), wanted, atol=1e-3)
    monkeypatch.setattr("isogloss.links.classifiers.MOST_FOR_GRAM", 20)
    link.fit(training)
    assert np.corrcoef(link.apply(vectors).ravel(), wanted.ravel())[0, 1] > 0.9


def test_the_large_forms_of_the_graph_and_of_nca(monkeypatch):
    rng = np.random.default_rng(0)
    labels = np.arange(1200) % 3
    points = rng.normal(size=(1200, 6)) * [3, 2, 1, 1, 1, 1]
    points[:, -1] += 5 * labels
    exact = kneighbors_graph(points, 5)
    assert (neighbour_graph(points, 5) != exact).nnz == 0
    for module in ("backends.large", "links.projections"):
        monkeypatch.setattr(f"isogloss.{module}.MOST_FOR_GRAM", 300)
    graph = neighbour_graph(points, 5)
    assert (graph.sum(axis=1) == 5).all() and 0.7 < graph.multiply(exact).sum() / exact.sum() < 1
    nca = Nca(iterations=20)
    nca.fit(Training(points, 0, labels, 3))
    assert (labels[kneighbors_graph(nca.apply(points), 1).indices] == labels).mean() > 0.95


def test_vectors_too_many_to_hold_are_learnt_from_in_batches(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=1200)
    keys = [f"u{number:04d}" for number in range(1200)]
    write_entries(f"ark:{tmp_path}/v.ark", zip(keys, rng.normal(size=(1200, 60)) + np.eye(60)[labels], strict=True))
    for name, rows in {"train": range(1000), "test": range(1000, 1200)}.items():
        write_text(tmp_path / name / "feats/sample_rate", "8000")
        for table in ("utt2spk", "utt2lang"):
            write_text(tmp_path / name / table, "".join(f"{keys[row]} c{labels[row]}\n" for row in rows))
    systems, held = ["vectors/lnorm/ridge", "vectors/pca-50/ldc"], []

    def scores(folder):
        source = vectors_stage.Vectors(Models(tmp_path / folder), own_table=f"{tmp_path}/v.ark")
        Scoring(Utterances(tmp_path / "train"), [Utterances(tmp_path / "test")], source, Training(None), False).score(
            systems
        )
        return [
            np.array([row for _, row in read_table(f"ark:{tmp_path}/{folder}/{name}/scores.ark")]) for name in systems
        ]

    whole, sample = scores("whole"), vectors_stage._sample
    monkeypatch.setattr(vectors_stage, "MOST_BYTES_HELD", 4 * 60 * 300)
    monkeypatch.setattr(vectors_stage, "_sample", lambda *words: held.append(sample(*words)) or held[-1])
    monkeypatch.setattr("isogloss.stages.scoring.MOST_BYTES_HELD", 4 * 55 * 1000)
    ridge, after_pca = scores("batches")
    assert max(map(len, held)) <= 300 and not list(tmp_path.rglob(".scratch*"))
    np.testing.assert_allclose(ridge, whole[0], atol=0.02)
    assert np.mean(after_pca.argmax(axis=1) == whole[1].argmax(axis=1)) > 0.8
