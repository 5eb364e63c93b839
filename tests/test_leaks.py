"""Nothing that predicts a fold has seen it: checked on every protocol and every kind of link, bit for bit."""

import pytest
from helpers import SMALL, checksums, demo_rows, pairs, recipe, table, write_sheet

from isogloss.io.files import read_json
from isogloss.io.tables import read_table

UBM = "fbank-24/vtln-5-8/cepstra-10/cmvn/dct-9-4/ubm-8-1"
IVECTORS = f"{UBM}/ivector-6-of=8/lnorm"
CONFIG = f"""
systems=(
  {IVECTORS}/{{lda/ldc,rlda/svm-rbf,sda/qdc,nca-5/knn,iterative_lda,sda_transductive/ldc}}
  {UBM}/supervector/lnorm/nap-2/ridge
)
protocols="other-words other-words-control non-speech clip-3s 3s"
fuse_by_projection=true ga_resamples=2 ga_generations=3 stop_stage=5
"""
TESTED = "2"
SERVING = ("folds-1+3", "folds-1", "folds-3")
LABELLED = ("-tuned-on-test", "-transductive", "_transductive")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("leaks")
    (folder / "all.conf").write_text(CONFIG)
    return run_on(folder, "original", demo_rows(speakers=9))


def run_on(folder, name, rows):
    recipe(folder / name, "--corpus", write_sheet(folder / f"{name}.csv", rows), "--config", folder / "all.conf")
    return folder / name


def is_honest(name):
    return not any(mark in name for mark in LABELLED)


def predictions(exp):
    """The tested fold's answers in every honest row, and its exact scores under every system."""
    speakers = tuple(speaker for speaker, fold in pairs(exp / "data/spk2fold").items() if fold == TESTED)
    found = {}
    for path in filter(lambda path: is_honest(path.name), exp.glob("fusion/*/*.utt2hyp")):
        found[path.relative_to(exp)] = {key: label for key, label in pairs(path).items() if key.startswith(speakers)}
    for path in [*exp.glob("fusion/*/scores.ark"), *exp.glob("**/splits/folds-1+3/**/scores*.ark")]:
        found[path.relative_to(exp)] = {
            key: row.tolist() for key, row in read_table(f"ark:{path}") if key.startswith(speakers)
        }
    return found


def models(exp, splits):
    learnt = {
        name: checksum for pattern in ("*.dubm", "*.ie", "*.mat") for name, checksum in checksums(exp, pattern).items()
    }
    return {
        name: checksum
        for name, checksum in learnt.items()
        if is_honest(name) and any(f"/{split}/" in name for split in splits)
    }


def test_changing_a_folds_labels_changes_none_of_its_predictions(original):
    swap = {"american": "caribbean", "caribbean": "scottish", "scottish": "american"}
    rows = [row | {"accent": swap[row["accent"]]} if row["fold"] == TESTED else row for row in demo_rows(speakers=9)]
    changed = run_on(original.parent, "labels", rows)
    before = predictions(original)
    assert (
        len({row["protocol"] for row in table(original / "results.tsv")}) == 6
        and len(before) > 100
        and all(before.values())
    )
    assert predictions(changed) == before
    assert models(changed, ["folds-1+2"]) != models(original, ["folds-1+2"])


def test_changing_a_folds_audio_changes_none_of_the_models_that_predict_it(original):
    others = iter(demo_rows(["english"], 9))
    rows = [row | {"path": next(others)["path"]} if row["fold"] == TESTED else row for row in demo_rows(speakers=9)]
    changed = run_on(original.parent, "audio", rows)
    before = models(original, SERVING)
    assert len(before) > 100 and models(changed, SERVING) == before
    for protocol in ("full", "other-words", "3s"):
        chosen = [
            {
                row: fusion
                for row, fusion in read_json(exp / f"fusion/{protocol}/fold-{TESTED}.json").items()
                if is_honest(row)
            }
            for exp in (original, changed)
        ]
        assert chosen[0] == chosen[1]
    # The comparison can fail: the models that do see the fold, rightly or by label, have changed.
    assert models(changed, ["folds-1+2"]).items().isdisjoint(models(original, ["folds-1+2"]).items())
    transductive = f"splits/folds-1+3/{IVECTORS}/sda_transductive/transform.mat"
    assert (changed / transductive).read_bytes() != (original / transductive).read_bytes()


@pytest.mark.slow
def test_leaving_one_speaker_out_never_sees_that_speakers_label(tmp_path):
    rows, scores = demo_rows(), []
    words = [
        "--systems",
        f"{IVECTORS}/rlda/ldc",
        "--ga-resamples",
        "0",
        "--protocols",
        "leave-one-speaker-out",
        "--stop-stage",
        "5",
    ]
    for accent in ("american", "scottish"):
        rows[0]["accent"] = accent
        recipe(tmp_path / "exp", "--corpus", write_sheet(tmp_path / "labels.csv", rows), *words)
        path = tmp_path / f"exp/splits/folds-2+3/{IVECTORS}/rlda/ldc/scores.per-speaker.ark"
        scores.append({key.partition("-")[0]: row.tolist() for key, row in read_table(f"ark:{path}")})
    assert [speaker for speaker in scores[0] if scores[0][speaker] == scores[1][speaker]] == [rows[0]["speaker"]]


@pytest.mark.slow
def test_frame_scorers_and_choosing_for_any_text_keep_both_rules(tmp_path):
    (tmp_path / "all.conf").write_text(
        """systems=(mfcc-pitch=true/{ubm-4-1/{map-2,class_svm},gmm-2-genders=true,forward_gmm-2-2}
          mfcc-pitch=true/frame_pca-6/centroids-4/supervector/pca-5/ridge)
        protocols=other-words any_text=true ga_resamples=0 stop_stage=5"""
    )
    rows, others = demo_rows(), iter(demo_rows(["english"]))
    swap = {"american": "caribbean", "caribbean": "scottish", "scottish": "american"}
    first = run_on(tmp_path, "exp", rows)
    answers, learnt = predictions(first), models(first, SERVING)
    relabelled = [
        row | {"accent": swap[row["accent"]], "gender": "male"} if row["fold"] == TESTED else row for row in rows
    ]
    assert len(answers) > 15 and predictions(run_on(tmp_path, "exp", relabelled)) == answers
    replaced = [row | {"path": next(others)["path"]} if row["fold"] == TESTED else row for row in rows]
    assert len(learnt) > 50 and models(run_on(tmp_path, "exp", replaced), SERVING) == learnt


@pytest.mark.slow
def test_a_test_corpus_reaches_nothing_in_the_final_model(tmp_path):
    rows, found = demo_rows(speakers=9), []
    training, tested = ([row for place, row in enumerate(rows) if (place % 9 < 6) == own] for own in (True, False))
    relabelled = [row | {"accent": "american" if row["accent"] == "scottish" else "scottish"} for row in tested]
    replaced = [row | {"path": other["path"]} for row, other in zip(tested, demo_rows(["english"], 9), strict=True)]
    for name, test in {"first": tested, "labels": relabelled, "audio": replaced}.items():
        sheets = write_sheet(tmp_path / "train.csv", training), write_sheet(tmp_path / f"{name}.csv", test)
        recipe(tmp_path / name, "--corpus", sheets[0], "--test-corpus", sheets[1], *SMALL)
        model = checksums(tmp_path / name / "model")
        del model["README.md"], model[".written.json"]  # the card reports the test, and the listing has its checksum
        found.append((model, pairs(tmp_path / name / "test/1/utt2hyp"), table(tmp_path / name / "results.tsv")[-1]))
    first, labels, audio = found
    assert len(first[0]) > 4 and first[0] == labels[0] == audio[0] and first[1] == labels[1]
    assert first[2]["accuracy"] != labels[2]["accuracy"]
