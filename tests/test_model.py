"""From `isogloss new` to `isogloss classify`, with names as awkward as users' are."""

import base64
import json
import re
import shutil
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import DEMO, command, demo_rows, pairs, run, speech, table, write_audio, write_sheet

import isogloss
from isogloss.io.audio import read_audio
from isogloss.io.given_audio import given_audio
from isogloss.io.tables import open_table
from isogloss.links.base import Role

LABELS = {"american": "<script>$us$", "caribbean": "=1+1", "scottish": "écossais"}
CONFIG = """
systems=(fbank/vtln-7-16/cepstra-10/cmvn/dct-9-4/ubm-{16,32}-1/supervector-4/lnorm/ridge)
protocols="other-words clip-3s" ga_resamples=3
"""


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    home = tmp_path_factory.mktemp("model") / 'it\'s $(touch ran), "café"'
    home.mkdir()
    rows = demo_rows(speakers=12)
    for row in rows:
        name = f"{row['speaker']} `touch ran`;é.opus"
        shutil.copy(row["path"], home / name)
        row |= {"path": name, "accent": LABELS[row["accent"]], "speaker": f"{row['speaker']} O'Neil"}
        del row["fold"]
    new = [row for place, row in enumerate(rows) if place % 12 >= 9]
    write_sheet(home / "labels.csv", [row for row in rows if row not in new])
    write_sheet(home / "new.csv", new)
    command("new", "my recipe", "--corpus", "labels.csv", cwd=home)
    shutil.copy(home / "my recipe/conf/acoustic.conf", home / "my recipe/conf/default.conf")
    with (home / "my recipe/conf/default.conf").open("a") as config:
        config.write(CONFIG)
    summary = run(
        "my recipe/run.sh",
        "--test-corpus",
        "new.csv",
        "--keep-supervectors",
        "true",
        cwd=home,
        env={"ISOGLOSS_PYTHON": ""},
    ).stdout
    assert not list(home.parent.rglob("ran"))
    exp = home / "my recipe/exp"
    return SimpleNamespace(
        home=home, exp=exp, new=new, summary=summary, model=shutil.copytree(exp / "model", home.parent / "moved")
    )


def classified(made, *words, **more):
    done = command("classify", made.model, *words, **more)
    header, *rows = (line.split("\t") for line in done.stdout.splitlines())
    return [dict(zip(header, row, strict=True)) for row in rows], done.stderr


def test_recipe_command_and_python_give_one_answer_which_is_right(made):
    paths = [made.home / row["path"] for row in made.new]
    printed = [
        json.loads(line) for line in command("classify", "--json", "--all", made.model, *paths).stdout.splitlines()
    ]
    by_recipe = {key.partition("_")[0]: label for key, label in pairs(made.exp / "test/1/utt2hyp").items()}
    model = isogloss.load(made.model)
    for row, path, line in zip(made.new, paths, printed, strict=True):
        answer = model.classify(path)
        assert answer.label == line["label"] == by_recipe[row["speaker"].split()[0]]
        assert answer.probabilities == pytest.approx(line["probabilities"]) and sum(
            answer.probabilities.values()
        ) == pytest.approx(1)
        assert model.classify(read_audio(path).samples / 32768, rate=16000) == answer
    assert sum(line["label"] == row["accent"] for line, row in zip(printed, made.new, strict=True)) >= 8
    assert table(made.exp / "results.tsv")[-1]["protocol"].startswith("test1-")


def test_links_in_memory_give_the_vectors_that_the_recipe_wrote(made):
    embedding = (model := isogloss.load(made.model)).tree.with_role(Role.EMBEDDING)[0]
    key, path = next(iter(pairs(made.exp / "data/wav.scp").items()))
    value = model.hear(read_audio(path))
    for node in embedding.lineage:
        value = node.link.apply([value] if node.link.role == Role.UBM else value)
    np.testing.assert_allclose(
        value[0], open_table(f"scp:{made.exp}/splits/all/{embedding.name}/supervector.scp")[key], atol=1e-4
    )


def test_the_model_is_self_contained_and_names_no_one(made):
    files = [path for path in made.model.rglob("*") if not path.is_dir()]
    assert {path.suffix for path in files} == {".json", ".md", ".dubm", ".mat"} and not any(
        path.is_symlink() for path in files
    )
    assert not any(
        b"synthetic0" in path.read_bytes() or str(made.home.parent).encode() in path.read_bytes() for path in files
    )
    card = (made.model / "README.md").read_text()
    assert (
        "27 speakers" in card
        and "écossais" in card
        and "<script>" not in card
        and made.summary.partition("Balanced")[2][:60] in card
    )


def test_folders_lists_and_unreadable_files(made, tmp_path):
    good = write_audio(tmp_path / "in/deep/good.flac", speech(5 + 5 * 15))
    write_audio(tmp_path / "in/quiet.wav", np.zeros(32000))
    write_audio(tmp_path / "in/hiss.wav", np.random.default_rng(0).normal(0, 0.1, 32000))
    (tmp_path / "in/bad.mp3").write_text("not audio")
    (tmp_path / "wav.scp").write_text(f"piped cat {good} |\nfailing exit 3 |\n")
    rows, errors = classified(made, tmp_path / "in", "missing.wav", tmp_path / "wav.scp", ok=False)
    assert [(row["path"].rpartition("/")[2], row["label"], bool(row["probability"])) for row in rows] == [
        ("hiss.wav", "no-speech", False),
        ("quiet.wav", "no-speech", False),
        ("good.flac", "écossais", True),
        ("piped", "écossais", True),
    ]
    assert len(errors.splitlines()) == 3 and all(
        name in errors for name in ("bad.mp3", "missing.wav", "failing: ", "status 3")
    )


def test_any_format_rate_or_level_gives_the_same_answer(made, tmp_path):
    number = 5 + 5 * 16
    write_audio(tmp_path / "clean.wav", speech(number))
    write_audio(tmp_path / "stereo.mp3", np.column_stack([speech(number, 44100) / 32768] * 2), 44100)
    write_audio(tmp_path / "quiet.flac", speech(number, 48000) / 32768 / 10, 48000, subtype="PCM_24")
    rows, _ = classified(made, tmp_path)
    assert {row["label"] for row in rows} == {"écossais"}
    assert np.ptp([float(row["probability"]) for row in rows]) < 0.05


def test_an_empty_band_is_refused_even_when_upsampled(made):
    model, narrow = isogloss.load(made.model), speech(rate=8000)
    for samples, rate in ((narrow, 8000), (given_audio(narrow, 8000, 16000).samples / 32768, 16000)):
        with pytest.raises(isogloss.InputError, match="needs a bandwidth of"):
            model.classify(samples, rate)


def test_a_short_clip_gets_less_confidence(made):
    model = isogloss.load(made.model)
    numbers = range(5 + 5 * 12, 91, 5)
    whole, short = (
        np.mean([model.classify(speech(number)[:length], 16000).probability for number in numbers])
        for length in (None, 14000)
    )
    assert short < whole - 0.1


def test_an_hour_in_one_file_takes_under_a_gigabyte(made, tmp_path):
    path = write_audio(tmp_path / "hour.wav", np.resize(speech(5), 3600 * 16000))
    script = "import sys, isogloss; answer = isogloss.load(sys.argv[1]).classify(sys.argv[2]);"
    script += "print(answer.label, open('/proc/self/status').read())"
    if sys.platform != "linux":
        pytest.skip("peak memory is read from Linux's /proc")
    said = run(sys.executable, "-c", script, made.model, path).stdout
    path.unlink()
    assert said.startswith("écossais") and int(re.search(r"VmHWM:\s+(\d+)", said)[1]) < 900_000


def test_classifying_does_not_wait_for_the_training_libraries(made):
    script = "import sys, isogloss; isogloss.load(sys.argv[1]).classify(sys.argv[2]); print(*sys.modules)"
    assert not {"sklearn", "scipy", "matplotlib", "deap"} & set(
        run(sys.executable, "-c", script, made.model, DEMO / "audio/synthetic001.opus").stdout.split()
    )


def test_a_damaged_or_newer_model_is_refused(made, tmp_path):
    copy = shutil.copytree(made.model, tmp_path / "model")
    next(copy.rglob("final.dubm")).write_bytes(b"\0B<DiagGMM> ")
    assert "final.dubm" in command("classify", copy, "a.wav", ok=False).stderr
    (copy / "model.json").write_text('{"format_version": 99}')
    assert "upgrade isogloss" in command("classify", copy, "a.wav", ok=False).stderr
    assert "is not a model" in command("classify", made.exp, "a.wav", ok=False).stderr


def test_the_report_is_one_file_with_labels_escaped_and_a_tsv_for_each_table(made):
    page = (made.exp / "report.html").read_text()
    assert "<script" not in page and "&lt;script&gt;$us$" in page and not re.search(r'(src|href)="(?!data:|#)', page)
    assert page.index("95% interval") < page.index("<table>")
    pictures = [base64.b64decode(source).decode() for source in re.findall(r'base64,([^"]+)', page)]
    assert len(pictures) == 8 and "&lt;script&gt;$us$" in pictures[0]
    assert page.count("<table>") == len(list((made.exp / "report").glob("*.tsv"))) == 20
    confusion = table(made.exp / "report/confusion.tsv")
    assert [row["accent"] for row in confusion] == ["<script>$us$", "'=1+1", "écossais"]
    recall = np.mean([float(row[row["accent"]]) for row in confusion])
    assert recall == pytest.approx(float(table(made.exp / "results.tsv")[0]["balanced_accuracy"]), abs=0.02)


def test_a_test_corpus_that_shares_speakers_is_refused(made):
    refusal = run("my recipe/run.sh", "--exp", "other", "--test-corpus", "labels.csv", cwd=made.home, ok=False).stderr
    assert "in both the training corpus and a test corpus: synthetic001_O'Neil" in refusal


def test_new_overwrites_nothing_and_leaves_nothing_when_it_refuses(made, tmp_path):
    assert "exists already" in command("new", "my recipe", "--corpus", "labels.csv", cwd=made.home, ok=False).stderr
    shutil.copy(made.home / "labels.csv", tmp_path)
    assert "there is no file" in command("new", "recipe", "--corpus", "labels.csv", cwd=tmp_path, ok=False).stderr
    assert not (tmp_path / "recipe").exists()
