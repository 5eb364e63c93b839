"""Several corpora, the corpus's own effect, and the answer `unknown`."""

import json

import numpy as np
import pytest
from helpers import DEMO, SMALL, command, demo_rows, pairs, real_clips, recipe, table, write_sheet

import isogloss
from isogloss.backends.scatter import corpus_directions
from isogloss.corpora.combining import combined
from isogloss.evaluation.metrics import area_under_roc
from isogloss.fusion.rejection import Rejection, signs
from isogloss.io.data_dir import DataDir


@pytest.mark.slow
def test_each_corpus_is_left_out_in_turn_and_unknown_speech_counts_in_no_accuracy(tmp_path):
    rows = [row | {"fold": ""} for row in demo_rows(speakers=8)]
    other = [row | {"fold": "", "accent": "Unknown-Accent"} for row in demo_rows(["lancashire"])]
    first = write_sheet(tmp_path / "first.csv", rows[:4] + rows[8:12] + rows[16:] + other)
    second, exp = write_sheet(tmp_path / "second/labels.csv", rows[4:8] + rows[12:16]), tmp_path / "exp"
    said = recipe(exp, "--corpus", first, "--corpus", second, *SMALL).stdout
    tested = {row["protocol"]: int(row["tested"]) for row in table(exp / "results.tsv") if row["system"] == "fusion"}
    assert tested == {"full": 24, "other-corpus": 16, "other-corpus-first": 8, "other-corpus-second": 8}
    for corpus, others in (("first", "second"), ("second", "first")):
        trained = {
            value for path in exp.glob(f"splits/without-{corpus}*/train/spk2corpus") for value in pairs(path).values()
        }
        assert trained == {others}
    card = (exp / "model/README.md").read_text()
    for text in (said, card, (exp / "report.html").read_text()):
        assert text.index("on a corpus that training never heard") < text.index("Balanced accuracy on new speakers")
    assert "Only one corpus each has the classes scottish" in card and "unknown-accent, % unknown" in card
    model = isogloss.load(exp / "model")
    assert model.classes == ["american", "caribbean", "scottish"] == list(model.classify(rows[0]["path"]).probabilities)
    stored = json.loads((path := exp / "model/model.json").read_text())
    path.write_text(json.dumps(stored | {"rejection": stored["rejection"] | {"threshold": -1e9}}))
    assert command("classify", exp / "model", rows[0]["path"]).stdout.split()[-2] == "unknown"
    assert command("classify", "--closed-set", exp / "model", rows[0]["path"]).stdout.split()[-2] == "american"
    assert "Corpus: " + str(second) in recipe(exp, "--stop-stage", "0").stdout


def test_namesakes_are_kept_apart_and_one_person_is_refused():
    def corpus(folder, speakers):
        keys = {f"{speaker}-a": str(speaker) for speaker in speakers}
        return DataDir({key: f"/{folder}/{key}.wav" for key in keys}, {}, keys, dict.fromkeys(keys, "x"))

    whole = combined(["a/x", "b/x"], [corpus("a", range(50)), corpus("b", range(49, 99))], "accent")
    assert len(whole.wav) == len(whole.spk2corpus) == 100 and whole.wav["corpus2-49-a"] == "/b/49-a.wav"
    assert (whole.spk2corpus["49"], whole.spk2corpus[whole.utt2spk["corpus2-49-a"]]) == ("x-1", "x-2")
    with pytest.raises(isogloss.InputError, match="are in both"):
        combined(["a", "b"], [corpus("a", ["anna", "ben"]), corpus("b", ["Anna"])], "accent")


def test_the_corpus_does_not_stand_in_for_a_class_that_only_it_has():
    rng = np.random.default_rng(0)
    classes, shift = rng.normal(size=(3, 40)), 3 * rng.normal(size=40)
    labels, corpora = np.repeat([[0, 1, 2, 0, 1], [0, 0, 0, 1, 1]], 30, axis=1)
    vectors = classes[labels] + np.outer(corpora, shift) + rng.normal(size=(150, 40))
    unseen = classes[2] + shift + rng.normal(size=(100, 40))  # the third class, through the second corpus's microphone

    def recall(directions):
        train, test = (each - each @ directions.T @ directions for each in (vectors, unseen))
        means = np.array([train[labels == label].mean(axis=0) for label in range(3)])
        return np.mean(np.linalg.norm(test[:, None] - means, axis=2).argmin(axis=1) == 2)

    assert (
        recall(corpus_directions(vectors, labels, 0 * corpora))
        < 0.2
        < 0.95
        < recall(corpus_directions(vectors, labels, corpora))
    )
    assert not corpus_directions(vectors, labels, labels).any()


def test_rejection_keeps_its_false_alarms_at_every_length():
    from sklearn.metrics import roc_auc_score

    rng, none = np.random.default_rng(0), np.zeros((2000, 0))

    def drawn(seconds, strength):
        scores = (rng.normal(size=(2000, 8)) + strength * np.eye(8)[0]) * seconds
        return lambda left_out=None: signs(scores, none, np.full(2000, seconds), left_out)

    trained = [drawn(2.0, 4), drawn(20.0, 4)]
    rejection = Rejection.fit([each() for each in trained], [each(np.zeros(2000, int)) for each in trained])
    for seconds in (2.0, 20.0):
        known, unknown = (rejection.log_odds(drawn(seconds, strength)()) for strength in (4, 0))
        assert np.mean(known > rejection.threshold) < 0.055 and np.mean(unknown > rejection.threshold) > 0.7
    assert area_under_roc(unknown.round(), known.round()) == pytest.approx(
        roc_auc_score(np.repeat([1, 0], 2000), np.r_[unknown, known].round())
    )


@pytest.mark.slow
def test_the_shipped_accent_model(tmp_path):
    """LibriSpeech and AN4 are mostly American, and it never heard them."""
    model, clips = isogloss.load("accent"), [row["path"] for row in real_clips("librispeech", 20)]
    assert np.mean([each.label == "usa" for each in model.classify_many(clips, closed_set=True)]) > 0.5
    assert model.explain(clips[0]).exact and model.embed(clips[0]).shape == (768,)
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
    assert "ISOGLOSS_WHISPER_FOLDER" in command("classify", "accent", clips[0], env=offline, ok=False).stderr
    said = recipe(
        tmp_path / "exp", "--corpus", DEMO / "labels.csv", name="speech-accent-archive", env=offline, ok=False
    )
    assert "--whisper-folder" in said.stderr and "conf/acoustic.conf" in said.stderr


def test_a_corpus_of_one_class_teaches_that_class_and_not_its_own_microphone():
    from isogloss.backends.large import Batches
    from isogloss.links.base import Training
    from isogloss.links.chain import parse_link

    labels, corpora = np.repeat([[0, 1, 2, 2], [0, 0, 0, 1]], 5, axis=1)
    clean = np.eye(4, dtype=np.float32)[labels]
    vectors = clean + np.outer(corpora, [0, 0, 1, 2]).astype(np.float32)  # a stronger accent, and another microphone
    batches = Batches(lambda: iter(np.split(vectors, [7, 17])), labels, corpora)
    training = Training(vectors[::2], labels=labels[::2], corpora=corpora[::2], everything=batches)
    link = parse_link("corpus_nap")
    link.fit(training := link.adjusted(training))
    np.testing.assert_array_equal(
        np.vstack([training.inputs, *training.everything.read()]), np.vstack([clean[::2], clean])
    )
    np.testing.assert_array_equal(link.apply(clean), clean)


@pytest.mark.slow
@pytest.mark.parametrize(("words", "count"), [([], 5), (["--config", "conf/whisper-large.conf"], 4), (SMALL, 0)])
def test_a_configurations_members_last_as_long_as_its_systems(tmp_path, words, count):
    sheet = write_sheet(tmp_path / "labels.csv", demo_rows(speakers=3))
    recipe(tmp_path / "exp", "--corpus", sheet, "--stop-stage", "0", *words, name="speech-accent-archive")
    assert len(json.loads((tmp_path / "exp/settings.json").read_text())["members"].split()) == count
