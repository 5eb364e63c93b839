"""The field's measures, comparisons and back ends, each against something independent."""

import csv
import io
import subprocess

import numpy as np
import pytest
from helpers import ENVIRONMENT, ROOT, command, demo_rows, kaldi_present, need, recipe, run, shell, table, write_sheet

import isogloss
from isogloss.backends.plda import Plda
from isogloss.evaluation import detection
from isogloss.evaluation.comparison import paired_difference
from isogloss.fusion.rules import logistic_weights
from isogloss.io.tables import write_vectors
from isogloss.io.text_tables import format_pairs
from isogloss.links.base import Training
from isogloss.links.chain import parse_link

NEEDS_KALDI = "this compares with Kaldi's binaries, which are not on the PATH"


def drawn(classes=4, each=30, dim=6, seed=0):
    rng = np.random.default_rng(seed)
    labels = np.sort(np.r_[np.repeat(range(classes), each), rng.integers(classes, size=2 * classes)])
    return (
        rng.normal(size=(classes, dim))[labels]
        + rng.normal(size=(len(labels), dim)) @ (np.eye(dim) + rng.normal(size=(dim, dim)) / 4)
    ).astype(np.float32), labels


def test_the_measures_against_plain_formulas():
    from scipy.special import softmax
    from sklearn.metrics import f1_score, roc_curve

    truth = drawn()[1]
    probabilities = softmax(np.random.default_rng(1).normal(size=(len(truth), 4)) + 1.5 * np.eye(4)[truth], axis=1)
    ratios, cavg, cllr = detection.likelihood_ratios(probabilities), 0, 0
    for target in range(4):
        ratio = probabilities[:, target] / ((1 - probabilities[:, target]) / 3)
        for label in range(4):
            own = ratio[truth == label]
            cavg += (0.5 * np.mean(own <= 1) if label == target else 0.5 / 3 * np.mean(own > 1)) / 4
            cllr += (0.5 * np.log2(1 + 1 / own).mean() if label == target else 0.5 / 3 * np.log2(1 + own).mean()) / 4
    assert (detection.average_cost(ratios, truth), detection.log_cost(ratios, truth)) == pytest.approx((cavg, cllr))
    answers = probabilities.argmax(axis=1)
    assert detection.macro_f1(answers, truth) == pytest.approx(f1_score(truth, answers, average="macro"))
    alarms, hits, _ = roc_curve(np.eye(4)[truth].ravel(), ratios.ravel(), drop_intermediate=False)
    assert detection.equal_error_rate(*detection.trials(ratios, truth)) == pytest.approx(
        alarms[abs(alarms + hits - 1).argmin()], abs=0.01
    )


def test_held_out_probabilities_find_the_true_sharpness_without_their_own_labels():
    from scipy.special import softmax

    rng = np.random.default_rng(0)
    truth, parts = rng.integers(5, size=6000), np.arange(6000) % 3
    scores = rng.normal(size=(6000, 5)) + 2 * np.eye(5)[truth]  # whose log-likelihoods are twice the scores
    found = detection.held_out_probabilities(1000 * scores, truth, parts)
    np.testing.assert_allclose(found, softmax(2 * scores, axis=1), atol=0.04)
    changed = detection.held_out_probabilities(1000 * scores, np.where(parts == 0, 0, truth), parts)
    np.testing.assert_array_equal(found[parts == 0], changed[parts == 0])


@pytest.mark.parametrize("seed", range(4))
def test_the_equal_error_rate_is_kaldis(seed):
    need(kaldi_present(), NEEDS_KALDI)
    rng = np.random.default_rng(seed)
    targets, others = np.sort(rng.normal(2 * seed, size=37).round(1)), np.sort(rng.normal(size=203).round(1))
    lines = [f"{each} target\n" for each in targets] + [f"{each} nontarget\n" for each in others]
    said = subprocess.run(["compute-eer", "-"], input="".join(lines), capture_output=True, text=True, env=ENVIRONMENT)
    assert 100 * detection.equal_error_rate(targets, others) == pytest.approx(float(said.stdout), abs=0.01)


def test_plda_agrees_with_kaldis_in_both_directions(tmp_path):
    need(kaldi_present(), NEEDS_KALDI)
    vectors, labels = drawn(classes=12, each=4)
    vectors /= np.sqrt(np.mean(vectors**2))
    keys = [f"s{label:02}-{place:03}" for place, label in enumerate(labels)]
    write_vectors(tmp_path / "v.ark", keys, vectors)
    (tmp_path / "spk2utt").write_text(
        format_pairs({key[:3]: " ".join(k for k in keys if k[:3] == key[:3]) for key in keys})
    )
    (tmp_path / "trials").write_text("".join(f"s{label:02} {key}\n" for label in range(12) for key in keys[::5]))
    script = "ivector-mean ark:spk2utt ark:v.ark ark:means.ark ark,t:counts\n"
    for trainer in ("", ".py"):
        script += f"ivector-compute-plda{trainer} ark:spk2utt ark:v.ark plda{trainer}\n"
        for scorer in ("", ".py"):
            script += f"ivector-plda-scoring{scorer} --num-utts=ark:counts plda{trainer} ark:means.ark ark:v.ark "
            script += f"trials scores{trainer}-{scorer}\n"
    script += "ivector-plda-scoring --normalize-length=false --num-utts=ark:counts plda ark:means.ark ark:v.ark "
    script += "trials plain\n"
    shell(script + "ivector-copy-plda --binary=false plda text", tmp_path)
    wanted, *others = (np.loadtxt(path, usecols=2) for path in sorted(tmp_path.glob("scores*")))
    np.testing.assert_allclose(others, [wanted] * 3, atol=2e-3, rtol=1e-4)
    (link := parse_link("plda")).fit(Training(vectors / 50, labels=labels, classes=12))
    plain = np.loadtxt(tmp_path / "plain", usecols=2)
    np.testing.assert_allclose(link.apply(vectors[::5] / 50).T.ravel(), plain, atol=2e-3, rtol=1e-4)
    np.testing.assert_allclose(Plda.read(tmp_path / "text").psi, link.plda.psi, rtol=1e-4)


def test_the_other_back_ends_against_scikit_learn_and_scipy():
    from scipy.stats import multivariate_normal
    from sklearn.metrics.pairwise import cosine_similarity
    from sklearn.preprocessing import normalize

    vectors, labels = drawn()

    def outputs(name):
        (link := parse_link(name)).fit(Training(vectors, labels=labels, classes=4))
        return link.apply(vectors)

    def within(values):
        return np.mean([np.cov(values[labels == label].T, bias=True) for label in range(4)], axis=0)

    np.testing.assert_allclose(within(outputs("wccn-0")), np.eye(6), atol=1e-3)
    directions = [normalize(vectors)[labels == label].mean(axis=0) for label in range(4)]
    np.testing.assert_allclose(outputs("cosine"), cosine_similarity(vectors, directions), atol=1e-5)
    logs = [
        multivariate_normal(vectors[labels == label].mean(axis=0), within(vectors)).logpdf(vectors)
        for label in range(4)
    ]
    np.testing.assert_allclose(np.diff(outputs("gaussian")), np.diff(np.transpose(logs)), atol=1e-2)


def test_logistic_fusion_weights_systems_by_their_precision():
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=4000)
    points = np.array([rng.normal(size=(4000, 4)) + strength * np.eye(4)[truth] for strength in (1.5, 0.5, 0)])
    np.testing.assert_allclose(logistic_weights(points, truth, np.full(4000, 1 / 4000)), [1.5, 0.5, 0], atol=0.08)


@pytest.mark.parametrize("utterances", [1, 6])
def test_a_comparison_rejects_one_true_null_in_twenty(utterances):
    rng, groups = np.random.default_rng(0), np.repeat(range(150), utterances)
    truth, found = np.digitize(groups, [25, 70]), []
    for _ in range(1500):
        # Each system has its own good and bad speakers, so a test over utterances would reject far too often.
        skill = rng.normal(1, 1, 150) + rng.normal(size=(2, 150))
        found.append(paired_difference(*(skill[:, groups] + rng.normal(size=(2, len(groups))) > 0), truth, groups))
    assert 0.03 < np.mean([each.p_value < 0.05 for each in found]) < 0.065
    assert np.mean([each.ci_low < 0 < each.ci_high for each in found]) > 0.94


def test_vectors_need_no_audio_and_a_later_run_can_be_compared_with_an_earlier(tmp_path):
    vectors, labels = drawn(classes=3, each=24)
    keys = [f"s{place:02}-a" for place in range(len(labels))]
    write_vectors(tmp_path / "x.ark", keys, vectors)
    for name, own in (("train", [place for place in range(len(keys)) if place % 4]), ("other", range(0, len(keys), 4))):
        (tmp_path / name).mkdir()
        (tmp_path / name / "utt2spk").write_text(format_pairs({keys[place]: f"<i>{place}" for place in own}))
        (tmp_path / name / "utt2lang").write_text(format_pairs({keys[place]: "abc"[labels[place]] for place in own}))
    exp, words = (
        tmp_path / "exp",
        ["--corpus", "train", "--test-corpus", "other", "--vectors", "x.ark", "--ga-resamples", "0"],
    )
    recipe(exp, *words, "--systems", "vectors/pca-1/cosine", "--stop-stage", "5", cwd=tmp_path)
    said = recipe(exp, "--systems", "vectors/plda", "--systems", "vectors/wccn/gaussian", "--fusion-rule", "logistic")
    assert f"isogloss compare {exp}/runs/1 {exp}" in said.stdout
    results = {(row["system"], row["protocol"]): row for row in table(exp / "results.tsv")}
    assert float(results["fusion", "test1-other"]["balanced_accuracy"]) > 70 and ("ga", "full") in results
    assert all(0 <= float(row[name]) <= 100 for row in results.values() for name in ("cavg", "eer", "cllr", "macro_f1"))
    overall, *by_class = csv.DictReader(io.StringIO(command("compare", exp / "runs/1", exp).stdout), delimiter="\t")
    before = table(exp / "runs/1/results.tsv")[0]["balanced_accuracy"]
    assert (overall["first"], overall["second"]) == (before, results["fusion", "full"]["balanced_accuracy"])
    assert float(overall["difference"]) == pytest.approx(
        np.mean([float(row["difference"]) for row in by_class]), abs=0.01
    )
    assert "has no system nonesuch" in command("compare", "--system=fusion", "--system=nonesuch", exp, ok=False).stderr

    answers = [
        line.split("\t")[1]
        for line in command("classify", "--closed-set", exp / "model", tmp_path / "x.ark").stdout.splitlines()
    ]
    assert answers[1:] == [
        each.label for each in isogloss.load(exp / "model").classify_vectors(vectors, closed_set=True)
    ]
    assert "classifies vectors" in command("classify", exp / "model", demo_rows()[0]["path"], ok=False).stderr
    speakers, page = table(exp / "report/speakers.tsv"), (exp / "report.html").read_text()
    assert all(sum(float(row[name]) for name in "abc") == pytest.approx(1, abs=1e-3) for row in speakers)
    assert (
        page.count("<title>&lt;i&gt;") == len(speakers) == int(results["fusion", "full"]["tested"])
        and "<i>" not in page
    )
    assert all((exp / f"report/{name}.pdf").read_bytes().startswith(b"%PDF") for name in ("map", "det", "reliability"))


@pytest.mark.slow
def test_the_reproduction_prints_every_published_row(tmp_path):
    words = [
        "--corpus",
        write_sheet(tmp_path / "labels.csv", demo_rows()),
        "--ga-population",
        "20",
        "--ga-generations",
        "2",
    ]
    run(
        ROOT / "egs/abi1/reproduce.sh",
        "--exp",
        tmp_path / "exp",
        *words,
        "--systems",
        "sdc-13-20/ubm-8-1/ivector-4/lnorm/lda/ldc",
    )
    rows = {row["method"]: row["row"] for row in table(tmp_path / "exp/published.tsv")}
    assert len(rows) == 23 and rows["I, GMM-UBM"] == "not run"
    assert all(rows[name].startswith("fusion") for name in rows if name.startswith(("X, LDA", "front-end")))
