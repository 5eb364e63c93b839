"""What earlier code made or measured still holds: its models, its recipes and experiments, and its scores."""

import json
import shutil
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from helpers import DEMO, ROOT, SHARED, SMALL, command, demo_rows, need, pairs, recipe, run, table, write_sheet

import isogloss
from isogloss.corpora.listing import list_corpus
from isogloss.io.audio import read_audio
from isogloss.io.tables import read_table

MODELS, FROZEN = ROOT / "tests/models", ROOT / "tests/frozen"
FIRST_RELEASE = "ba78634"


@pytest.mark.parametrize("name", ["format-1", "format-1-every-link", "format-1-gender", "format-1-gender-whisper"])
def test_a_model_of_format_1_still_gives_its_answers(name):
    """The first release made each, and recorded its answers. It had only Sohn's detector."""
    if "whisper" in name or "every" in name:
        need(find_spec("onnxruntime"), "this needs the extra [whisper]")
    model = isogloss.load(MODELS / name)
    for file, wanted in json.loads((MODELS / name / "answers.json").read_text()).items():
        audio = read_audio(DEMO / "audio" / file, model.sample_rate)
        as_then = list(model.decide(model.scores(model.hear(audio, "sohn"))).probabilities.values())
        assert as_then == pytest.approx(list(wanted.values()), abs=0.01)
        assert model.answer(audio).label == max(wanted, key=wanted.get)


def test_each_link_of_format_1_still_gives_its_scores():
    need(find_spec("onnxruntime"), "this needs the extra [whisper]")
    model, audio = isogloss.load(MODELS / "format-1-every-link"), read_audio(DEMO / "audio/synthetic081.opus", 8000)
    found = model.outputs(model.hear(audio, "sohn"))
    for system, wanted in json.loads((MODELS / "format-1-every-link/scores.json").read_text()).items():
        np.testing.assert_allclose(found[system].ravel(), wanted, rtol=0.01, atol=0.01, err_msg=system)


@pytest.mark.slow
def test_a_recipe_and_an_experiment_of_the_first_release_are_upgraded(tmp_path):
    if subprocess.run(["git", "cat-file", "-e", FIRST_RELEASE], cwd=ROOT, capture_output=True).returncode:
        pytest.skip("this needs the project's whole git history")
    (old := tmp_path / "old").mkdir()
    run("bash", "-c", 'git archive "$0" | tar -x -C "$1"', FIRST_RELEASE, old, cwd=ROOT)
    then = {"PYTHONPATH": str(old)}
    run(
        sys.executable,
        "-m",
        "isogloss",
        "new",
        "recipe",
        "--corpus",
        write_sheet(tmp_path / "a.csv", demo_rows()),
        cwd=tmp_path,
        env=then,
    )
    run("recipe/run.sh", *SMALL, cwd=tmp_path, env=then)
    exp, clip = tmp_path / "recipe/exp", DEMO / "audio/synthetic081.opus"
    (exp / "data/notes.txt").write_text("mine")
    answers, label = pairs(exp / "fusion/utt2hyp"), isogloss.load(exp / "model").classify(clip).label

    for name in ("steps", "utils", "local"):  # as when the installation is replaced where it stands
        (tmp_path / "recipe" / name).unlink()
        (tmp_path / "recipe" / name).symlink_to(ROOT / name)
    shutil.rmtree(old)
    assert "isogloss upgrade" in run("recipe/run.sh", cwd=tmp_path, ok=False).stderr
    command("upgrade", "recipe", cwd=tmp_path)
    assert "yours is now" not in run("recipe/run.sh", *SMALL, "--speech-detector", "sohn", cwd=tmp_path).stderr
    assert pairs(exp / "fusion/utt2hyp") == answers and isogloss.load(exp / "model").classify(clip).label == label
    assert (exp / "data/notes.txt").read_text() == "mine" and (tmp_path / "recipe/.backup/run.sh").exists()


def assert_as_frozen(exp, name):
    """A processor of another kind rounds otherwise, and a UBM's EM spreads that, so the scores need only be close."""
    frozen, found = (dict(read_table(f"ark:{path}")) for path in (FROZEN / name, exp / "fusion/full/scores.ark"))
    assert frozen.keys() == found.keys()
    assert np.corrcoef(np.ravel(list(frozen.values())), np.ravel([found[key] for key in frozen]))[0, 1] > 0.98


@pytest.mark.slow
def test_the_demo_gives_its_frozen_scores(tmp_path):
    recipe(tmp_path, "--protocols", "full", "--stop-stage", "5")
    assert_as_frozen(tmp_path, "demo.ark")


@pytest.mark.slow
def test_the_default_tells_real_accents_apart_as_it_did(tmp_path):
    need(SHARED.is_dir(), f"the Speech Accent Archive is not in {SHARED}")
    data = list_corpus(SHARED / "speech-accent-archive")
    assert len(data.classes()) == 11
    by_class = ([key for key in data.wav if data.utt2lang[key] == label] for label in ("mandarin", "uk", "usa"))
    data.subset(key for own in by_class for key in own[:24]).write(tmp_path / "data")
    recipe(tmp_path / "exp", "--corpus", tmp_path / "data", "--protocols", "full", "--stop-stage", "5")
    assert float(table(tmp_path / "exp/results.tsv")[0]["balanced_accuracy"]) > 80
    frozen = {row["system"]: float(row["accuracy"]) for row in table(FROZEN / "archive.tsv")}
    found = {row["system"]: float(row["accuracy"]) for row in table(tmp_path / "exp/results.tsv")}
    found = {name: found[name] for name in frozen}
    assert found == pytest.approx(frozen, abs=7) and np.mean([found[name] - frozen[name] for name in found]) > -2
