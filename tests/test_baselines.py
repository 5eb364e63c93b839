"""The thesis's systems I to V and the Stanford report's, each against a separate calculation."""

import numpy as np
import pytest
from helpers import ROOT, Utterances, command, demo_rows, pairs, recipe, speech, table, write_audio, write_sheet
from scipy.signal import lfilter
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal, norm
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture
from sklearn.svm import SVC

from isogloss.backends.forward_selection import candidate_mixtures
from isogloss.corpora.listing import list_corpus
from isogloss.features.lpc import first_formants
from isogloss.features.prosody import tilts
from isogloss.features.recording import Recording, recipe_framing
from isogloss.fusion.selection import Fusion
from isogloss.gmm.class_gmms import ClassGmms
from isogloss.gmm.diagonal import DiagonalGmm
from isogloss.gmm.full import FullGmm
from isogloss.inference.model import Model
from isogloss.io.audio import read_audio
from isogloss.io.tables import read_table
from isogloss.links.base import Frames, Training
from isogloss.links.chain import Tree, apply_family, fit_family
from isogloss.stages.utterances import Models

RNG = np.random.default_rng(0)
UBM = DiagonalGmm(np.full(6, 1 / 6), 2 * RNG.normal(size=(6, 4)), RNG.uniform(0.5, 2, (6, 4)))


def corpus(classes=3, each=6, frames=200, useful=slice(None), seed=1):
    rng, labels = np.random.default_rng(seed), np.repeat(np.arange(classes), each)
    shifts = np.zeros((classes, 4))
    shifts[:, useful] = 0.8 * np.random.default_rng(5).normal(size=(classes, 4))[:, useful]
    utterances = Utterances(
        Frames(
            (UBM.means[rng.integers(6, size=frames)] + rng.normal(size=(frames, 4)) + shifts[label]).astype(np.float32),
            np.arange(frames) % 10 != 0,
            (150 + np.cumsum(rng.normal(size=frames))).astype(np.float32),
        )
        for label in labels
    )
    speakers = [f"s{number}" for number in range(len(labels))]
    return Training(utterances, 0, labels, classes, speakers=speakers, genders=["f", "m"] * (len(labels) // 2))


def fitted(names, training, tmp_path, prefix="mfcc-pitch=true/ubm/"):
    """Links that have been saved and loaded again."""
    first, second = (Tree([prefix + name for name in names], 16000).ends for _ in range(2))
    for node in (*first, *second):
        node.parent.link.gmm = UBM
    fit_family(first, training)
    for old, new in zip(first, second, strict=True):
        old.link.save(tmp_path / old.link.name)
        new.link.load(tmp_path / old.link.name)
    return second


def components(frames, means, gmm=UBM):
    return norm.logpdf(frames[:, None], means, np.sqrt(gmm.variances)).sum(axis=2) + np.log(gmm.weights)


def map_means(frames):
    posteriors = softmax(components(frames, UBM.means), axis=1)
    return (posteriors.T @ frames + 16 * UBM.means) / (posteriors.sum(axis=0) + 16)[:, None]


def pooled(training, label):
    return np.vstack(
        [each.speech_values for each, own in zip(training.inputs, training.labels, strict=True) if own == label]
    )


@pytest.mark.parametrize("best", [2, 6])
def test_system_1_is_map_scored_on_the_best_components(tmp_path, best):
    training, test = corpus(), corpus(seed=2).inputs[7]
    (node,) = fitted([f"map-best={best}"], training, tmp_path)
    background = components(test.speech_values, UBM.means)
    kept = background >= np.sort(background)[:, -best, None]
    wanted = [
        (
            logsumexp(components(test.speech_values, map_means(pooled(training, label))), 1, kept)
            - logsumexp(background, 1, kept)
        ).mean()
        for label in range(3)
    ]
    np.testing.assert_allclose(node.link.apply(test), wanted, atol=1e-4)
    assert np.argmax(wanted) == 1


def test_system_2_has_pitch_and_the_first_formant():
    pulses = np.zeros(32000)
    pulses[::128] = 3000
    for hertz, width in ((600, 90), (1400, 110), (2500, 160)):
        radius = np.exp(-np.pi * width / 16000)
        pulses = lfilter([1 - radius], [1, -2 * radius * np.cos(2 * np.pi * hertz / 16000), radius**2], pulses)
    vowel = lfilter([1], [1, -0.95], pulses - pulses.mean()).astype(np.float32)
    hertz, width = np.median(first_formants(vowel, recipe_framing(16000), np.arange(10, 100)), axis=0)
    assert abs(hertz - 600) < 30 and 40 < width < 160
    frames = Tree(["prosodic"], 16000).ends[0].link.apply(Recording(vowel, 16000, all_speech=True)).speech_values
    assert frames.shape[1] == 53
    np.testing.assert_allclose(np.median(frames[:, 49:52], axis=0), [125, 0, hertz], atol=2)


def test_system_3_scores_each_segment_under_its_own_context(tmp_path):
    rise_and_fall = np.concatenate([np.linspace(100, 160, 26), np.linspace(160, 140, 75)[1:]])
    np.testing.assert_allclose(tilts(rise_and_fall), [[(60 - 20) / 80, (25 - 74) / 99, 60]], atol=1e-5)
    training, test = corpus(), corpus(seed=2).inputs[0]
    (node,) = fitted(["map-3-best=6"], training, tmp_path)
    scale, *centroids = node.link.matrices[1]

    def segments(utterance):
        for number, vector in enumerate(tilts(utterance.pitch)):
            rows = slice(100 * number, 100 * number + 100)
            yield (
                np.linalg.norm(vector / scale - centroids, axis=1).argmin(),
                utterance.values[rows][utterance.speech[rows]],
            )

    wanted = np.zeros(3)
    for label in range(3):
        own = [part for each in training.inputs[6 * label : 6 * label + 6] for part in segments(each)]
        for context, frames in segments(test):
            means = map_means(np.vstack([np.zeros((0, 4)), *(part for other, part in own if other == context)]))
            wanted[label] += (
                logsumexp(components(frames, means), 1) - logsumexp(components(frames, UBM.means), 1)
            ).sum()
    assert len({context for each in training.inputs for context, _ in segments(each)}) == 3
    np.testing.assert_allclose(node.link.apply(test), wanted / test.speech.sum(), atol=1e-4)


def test_system_4_is_libsvm_on_class_supervectors(tmp_path):
    training, tests = corpus(classes=4), corpus(classes=4, frames=500, seed=2).inputs
    kernels = [("linear", 3), ("rbf", 3), ("poly", 1), ("poly", 5)]
    nodes = fitted([f"class_svm-{kernel}-{degree}" for kernel, degree in kernels], training, tmp_path)

    def supervectors(sets):
        return [((map_means(frames) - UBM.centre) / np.sqrt(UBM.variances)).ravel() for frames in sets]

    found = np.array([apply_family(nodes, test) for test in tests]).argmax(axis=2)
    for (kernel, degree), answers in zip(kernels, found.T, strict=True):
        svm = SVC(kernel=kernel, degree=degree, gamma="auto", tol=1e-9)
        svm.fit(supervectors(pooled(training, label) for label in range(4)), range(4))
        assert answers.tolist() == svm.predict(supervectors(test.speech_values for test in tests)).tolist()
    assert len(set(found[:, 0])) == 4


def test_system_5_svms_on_one_gram_matrix_and_pca(tmp_path):
    labels, rng = np.arange(60) % 3, np.random.default_rng(0)
    vectors, tests = ((rng.normal(size=(60, 1100)) + 0.2 * labels[:, None]).astype(np.float32) for _ in range(2))
    training, prefix = Training(vectors, 0, labels, 3), "mfcc/ubm/supervector/"
    nodes = fitted(["svm-linear", "svm-rbf", "svm-poly-degree=2"], training, tmp_path, prefix)
    for node, scores in zip(nodes, apply_family(nodes, tests), strict=True):
        svm = SVC(kernel=node.link.kernel, degree=2, gamma="auto").fit(vectors, labels)
        assert node.link._fitted.kernel == "precomputed"
        np.testing.assert_allclose(scores, svm.decision_function(tests), atol=2e-3)
    small, large = apply_family(fitted(["pca-5", "pca-500"], training, tmp_path, prefix), tests)
    pca = PCA(5, svd_solver="full").fit(vectors.astype(float))
    np.testing.assert_allclose(abs(small), abs(pca.transform(tests)) / pca.transform(vectors).std(), atol=2e-3)
    assert large.shape == (60, 59)


@pytest.mark.parametrize("classes", [2, 4])
def test_the_frame_svm_votes_as_libsvm_does(tmp_path, classes):
    training, test = corpus(classes, frames=20), corpus(classes, seed=2).inputs[0]
    (node,) = fitted(["frame_svm-18"], training, tmp_path, "mfcc/")
    frames = np.vstack([each.speech_values for each in training.inputs])
    svm = SVC(gamma="auto").fit((frames - frames.mean(0)) / frames.std(0), np.repeat(training.labels, 18))
    votes = np.bincount(svm.predict((test.speech_values - frames.mean(0)) / frames.std(0)), minlength=classes)
    np.testing.assert_allclose(node.link.apply(test) * 180, votes, atol=1.01)


def likelihood(gmms, own, frames):
    weights, means, spreads = (part[own :: gmms.classes] for part in list(vars(gmms.joined).values())[:3])
    parts = [multivariate_normal.logpdf(frames, mean, spread) for mean, spread in zip(means, spreads, strict=True)]
    return logsumexp(parts, 0, weights[:, None] / weights.sum()).mean()


@pytest.mark.parametrize("covariance", ["diag", "full"])
def test_a_gmm_an_accent_fits_as_well_as_scikit_learns(tmp_path, covariance):
    training, test = corpus(frames=600), corpus(seed=2).inputs[7]
    (node,) = fitted([f"gmm-6-{covariance}"], training, tmp_path, "mfcc/")
    gmms = ClassGmms.from_matrix(node.link.matrices[0], covariance == "full")
    np.testing.assert_allclose(
        node.link.apply(test), [likelihood(gmms, own, test.speech_values) for own in range(3)], atol=1e-3
    )
    theirs = GaussianMixture(6, covariance_type=covariance, random_state=0).fit(frames := pooled(training, 0))
    assert likelihood(gmms, 0, frames) > theirs.score(frames) - 0.05


def test_an_em_step_with_full_covariances():
    frames = pooled(corpus(frames=4000), 0)
    start = {
        "weights_init": UBM.weights,
        "means_init": UBM.means,
        "precisions_init": np.eye(4) / UBM.variances[:, :, None],
    }
    with pytest.warns(match="converge"):
        theirs = GaussianMixture(6, max_iter=1, tol=0, **start).fit(frames.astype(float))
    ours = FullGmm.from_diagonal(UBM).em_step(frames)
    np.testing.assert_allclose(ours.means, theirs.means_, atol=1e-4)
    np.testing.assert_allclose(ours.covariances, theirs.covariances_, atol=0.02)


def test_streams_add_and_genders_choose(tmp_path):
    training, test = corpus(), corpus(seed=2).inputs[3]

    def single(frames, own):
        return norm.logpdf(frames, own.mean(axis=0), own.std(axis=0)).sum(axis=1).mean()

    (node,) = fitted(["gmm-1-streams=2"], training, tmp_path, "mfcc/")
    np.testing.assert_allclose(
        node.link.apply(test), [single(test.speech_values, pooled(training, label)) for label in range(3)], atol=0.01
    )
    for man in [*training.inputs[1::2], test]:
        man.values[:] += 5
    (node,) = fitted(["gmm-1-genders=true"], training, tmp_path, "mfcc/")
    men = [
        np.vstack([each.speech_values for each in training.inputs[6 * label + 1 : 6 * label + 6 : 2]])
        for label in range(3)
    ]
    np.testing.assert_allclose(node.link.apply(test), [single(test.speech_values, own) for own in men], atol=0.01)


def test_forward_selection_finds_the_useful_feature_by_plain_em(tmp_path):
    training = corpus(each=18, useful=slice(2, 3))
    (node,) = fitted(["forward_gmm-2-3"], training, tmp_path, "mfcc/")
    assert node.link.matrices[2][0, 0] == 2
    frames, start = pooled(training, 0), softmax(RNG.normal(size=(3, 18 * 180)), axis=0)
    for candidate, found in zip(
        (0, 3), candidate_mixtures(frames, [2, 1], [0, 3], start.astype(np.float32))[1], strict=True
    ):
        own, shares = frames[:, [2, 1, candidate]].astype(float), start.T
        for _ in range(4):
            counts = shares.sum(axis=0)[:, None]
            means = shares.T @ own / counts
            shares = softmax(
                components(own, means, DiagonalGmm(counts[:, 0], means, shares.T @ own**2 / counts - means**2)), 1
            )
        np.testing.assert_allclose(found.T, shares, atol=1e-3)


def cslu_tree(root, languages=("CA", "HI", "RU", "SW"), calls=6):
    for place, code in enumerate(languages):
        for call in range(calls):
            subtype = ("ULAW", "PCM_16")[call % 2]
            write_audio(
                root / f"speech/{code}/F{code}{100 + call:05d}.wav",
                speech(1 + place + 5 * call, 8000),
                8000,
                subtype=subtype,
            )
    (root / "misc").mkdir()
    (root / "misc/CA00100.inf").write_text("100 general gender male\n")
    (root / "misc/FCA00101.inf").write_text("101 general gender female\n")
    return root


def test_cslu_fae_keeps_three_languages_or_those_asked_for(tmp_path, caplog):
    root = cslu_tree(tmp_path, calls=2)
    assert list_corpus(root).classes() == ["cantonese", "hindi", "russian"] and "no results by gender" in caplog.text
    assert len(list_corpus(root, classes=["all"]).spk2utt()) == 8
    assert list_corpus(root, classes=["Swahili", "hindi"]).classes() == ["hindi", "swahili"]
    assert list_corpus(root, task="gender").spk2gender == {"fca00100": "m", "fca00101": "f"}


@pytest.mark.slow
def test_cslu_fae_on_a_generated_tree(tmp_path):
    exp = tmp_path / "exp"
    said = recipe(exp, "--corpus", cslu_tree(tmp_path / "fae"), "--stop-stage", "6", name="cslu-fae").stdout
    systems = {row["system"] for row in table(exp / "results.tsv") if "/" in row["system"]}
    assert len(systems) == 19 and "48.16" in said and "51.47" in said
    assert set(pairs(exp / "feats/spk2gender").values()) == {"f", "m"}
    widths = {name: next(read_table(f"scp:{exp}/feats/{name}/feats.scp"))[1].shape[1] for name in ("plp39", "mfcc_plp")}
    assert widths == {"plp39": 39, "mfcc_plp": 78}


@pytest.mark.slow
def test_the_baselines_report_and_each_kind_in_a_model(tmp_path):
    rows, exp = demo_rows(), tmp_path / "exp"
    (tmp_path / "small.conf").write_text(
        (ROOT / "steps/conf/accent/baselines.conf")
        .read_text()
        .replace("{64,256,1024}", "16")
        .replace("{64,256}", "16")
        .replace("-256", "-16")
        + "systems+=(mfcc39/with_pauses/{frame_svm,gmm-2-full-genders=true,forward_gmm-2} mfcc/pool/ridge)\n"
    )
    words = ["--corpus", write_sheet(tmp_path / "labels.csv", rows), "--config", tmp_path / "small.conf"]
    recipe(exp, *words, "--stop-stage", "6", "--ga-generations", "2")
    methods = {row["method"].partition(",")[0] for row in table(exp / "report/published.tsv")}
    assert methods == {"I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X"}

    # With every system as a member, a model made of one split's files must score as that split did.
    systems, split = (exp / "systems.txt").read_text().split(), exp / "splits/folds-1+2"
    systems = [name for name in systems if "ivector" not in name]
    model = Model("accent", [], 16000, 0, Fusion.fixed(" ".join(systems)), None)
    Models(split).load(model.tree.nodes.values())
    key = min(pairs(split / "test/utt2spk"))
    found = model.outputs(Recording(read_audio(pairs(exp / "data/wav.scp")[key], 16000).samples, 16000))
    for name in systems:
        np.testing.assert_allclose(
            found[name][0], dict(read_table(f"ark:{split / name}/scores.ark"))[key], rtol=1e-3, atol=2e-3
        )

    recipe(exp, *words, "--systems", "sdc-13-20-pitch=true/ubm-16/map-4")
    assert command("classify", exp / "model", rows[0]["path"]).stdout.split()[-2] == rows[0]["accent"]
