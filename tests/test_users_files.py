"""Users' files are read as they are meant, are never lost, and are never stale."""

import json
import shutil
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import ROOT, command, demo_rows, pairs, recipe, run, speech, table, write_audio, write_sheet

import isogloss
from isogloss.inference.storage import SHIPPED
from isogloss.io.files import read_json
from isogloss.io.matrices import read_matrix
from isogloss.io.tables import read_table, write_entries

SYSTEM = "mfcc/cmvn/ubm-1024-1/ivector-400/lnorm/ridge"
QUICK = f"systems={SYSTEM}\rprotocols=(full)\rga_resamples=0 ga_generations=2\r"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    home = tmp_path_factory.mktemp("files") / "project"
    (home / "audio").mkdir(parents=True)
    rows = demo_rows(("american", "scottish", "caribbean"), 9)
    rows = [row | {"path": f"audio/{shutil.copy(row['path'], home / 'audio').rpartition('/')[2]}"} for row in rows]
    write_sheet(home / "labels.csv", rows[:6] + rows[9:15])
    write_sheet(home / "first.csv", [rows[6], rows[15], *rows[18:21]])
    write_sheet(home / "second.csv", [rows[7], rows[16]])
    tests = "--test-corpus", "first.csv", "--test-corpus", "second.csv"
    said = command("new", "recipe", "--corpus", "labels.csv", *tests, cwd=home).stdout
    with (home / "recipe/conf/default.conf").open("a", newline="") as config:
        config.write(f"# mine\r{QUICK}")
    return SimpleNamespace(home=home, exp=home / "recipe/exp", said=said, summary=run(home / "recipe/run.sh").stdout)


def test_new_says_what_it_took_and_a_configuration_means_what_it_says(finished):
    assert "The task is accent" in finished.said and "path, speaker, accent, gender, fold, text" in finished.said
    assert read_json(finished.exp / "settings.json")["systems"] == [SYSTEM]


def test_test_corpora_reach_the_summary_the_report_and_the_card(finished):
    run(finished.home / "recipe/run.sh", "--stage", "6")
    for text in (finished.summary, *((finished.exp / name).read_text() for name in ("report.html", "model/README.md"))):
        assert "On test1-first: " in text and "On test2-second: " in text
        assert "3 utterance(s) of other classes were not tested: caribbean" in text


def test_the_report_shows_the_sizes_that_were_trained(finished):
    (row,) = table(finished.exp / "report/by-size.tsv")
    assert (row["Gaussians"], row["rank"]) == ("64", "8")


def test_a_rerun_keeps_the_users_files(finished):
    mine = {"model/LICENSE": "mine", "model/mfcc/notes.mat": "mine", "report/notes.tsv": "mine", "data/utt2age": "a 1"}
    edited = {"model/README.md": "My card", "results.tsv": "My table", "fusion/utt2hyp": "my answers"}
    for name, text in (mine | edited).items():
        (finished.exp / name).write_text(text)
    run(finished.home / "recipe/run.sh", "--stage", "5")
    assert {name: (finished.exp / name).read_text() for name in mine} == mine
    for name, text in edited.items():
        path = finished.exp / name
        assert (path.parent / ".backup" / path.name).read_text() == text != path.read_text()
    assert len(list(finished.exp.rglob(".backup/*"))) == len(edited)
    assert isogloss.load(finished.exp / "model").classes == ["american", "scottish"]


def test_a_copy_of_the_project_reads_its_own_files_even_after_the_installation_moved(finished, tmp_path):
    copy = shutil.copytree(finished.home, tmp_path / "copy", symlinks=True, copy_function=shutil.copy)
    (copy / "labels.csv").write_text((copy / "labels.csv").read_text().replace("scottish", "edited"))
    for link in ("steps", "utils", "local/prepare_csv.py"):
        (copy / "recipe" / link).unlink()
        (copy / "recipe" / link).symlink_to("/moved/away")
    assert "isogloss upgrade" in run(copy / "recipe/run.sh", env={"PATH": "/usr/bin:/bin"}, ok=False).stderr
    command("upgrade", copy / "recipe")
    said = run(copy / "recipe/run.sh", "--stop-stage", "1").stderr
    for listing in ("data", "test/1/corpus"):
        assert all(path.startswith(str(copy)) for path in pairs(copy / "recipe/exp" / listing / "wav.scp").values())
    assert "edited" in pairs(copy / "recipe/exp/data/utt2lang").values() and "yours is now" not in said


def test_an_experiment_that_is_copied_with_its_corpus_remembers_the_copy(tmp_path):
    recipe(
        tmp_path / "a/exp",
        "--corpus",
        write_sheet(tmp_path / "a/labels.csv", demo_rows(speakers=3)),
        "--stop-stage",
        "0",
    )
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    assert f"Corpus: {tmp_path}/b/labels.csv" in recipe(tmp_path / "b/exp", "--stop-stage", "0").stdout


def test_no_model_is_exported_from_features_that_it_would_not_compute(finished):
    index = finished.exp / "feats/mfcc/feats.scp"
    reversed_columns = [(key, frames[:, ::-1]) for key, frames in read_table(f"scp:{index}")]
    write_entries(f"ark,scp:{finished.home}/mine.ark,{index}", reversed_columns)
    before = (finished.exp / "model/model.json").read_text()
    assert "no model is written" in run(finished.home / "recipe/run.sh", ok=False).stderr
    assert (finished.exp / "model/model.json").read_text() == before


def test_other_code_or_another_filter_is_never_up_to_date(tmp_path):
    checkout = tmp_path / "checkout"
    for name in ("isogloss", "bin", "steps", "utils", "local", "egs/demo"):
        shutil.copytree(ROOT / name, checkout / name, symlinks=True, ignore=shutil.ignore_patterns("corpus", "exp"))
    shutil.copy(ROOT / "setup.py", checkout)
    (tool := tmp_path / "tools/play").parent.mkdir()
    tool.write_text('#!/bin/sh\ncat "$1"\n'), tool.chmod(0o755)
    (data := tmp_path / "data").mkdir()
    for name, column in (("wav.scp", "play {path} |"), ("utt2spk", "{speaker}"), ("utt2lang", "{accent}")):
        (data / name).write_text("".join(f"{row['speaker']} {column.format(**row)}\n" for row in demo_rows(speakers=3)))

    def is_up_to_date():
        words = "--corpus", data, "--stop-stage", "0"
        return (
            "up to date"
            in run(checkout / "egs/demo/run.sh", *words, env={"PATH": f"{tool.parent}:/usr/bin:/bin"}).stdout
        )

    assert not is_up_to_date() and is_up_to_date()
    for changed in (checkout / "isogloss/features/vad.py", tool):
        changed.write_text(changed.read_text() + "# changed\n")
        assert not is_up_to_date()


def test_a_failed_run_does_not_turn_the_overwrite_guard_off(tmp_path):
    (tmp_path / "bad.csv").write_text("junk")
    recipe(tmp_path / "exp", "--corpus", tmp_path / "bad.csv", ok=False)
    (tmp_path / "exp/data").mkdir()
    (tmp_path / "exp/data/text").write_text("u1 my transcript\n")
    assert "would be overwritten" in recipe(tmp_path / "exp", ok=False).stderr
    assert (tmp_path / "exp/data/text").read_text() == "u1 my transcript\n"


def test_preparing_replaces_only_what_it_wrote(tmp_path):
    prepare = [sys.executable, ROOT / "local/prepare_csv.py", tmp_path / "labels.csv", tmp_path / "data"]
    write_sheet(tmp_path / "labels.csv", demo_rows())
    run(*prepare)
    write_sheet(tmp_path / "labels.csv", [row | {"text": ""} for row in demo_rows(speakers=3)])
    run(*prepare)
    assert len(pairs(tmp_path / "data/wav.scp")) == 9 and not (tmp_path / "data/text").exists()
    for name in ("segments", "utt2lang"):
        (tmp_path / "data" / name).write_text("mine 1\n")
    assert "holds segments, utt2lang" in run(*prepare, ok=False).stderr and pairs(tmp_path / "data/segments") == {
        "mine": "1"
    }


def test_classify_takes_turns_and_channels_from_a_sheet_and_from_a_data_directory(tmp_path):
    man, woman = speech(1)[:80_000], speech(6)[:80_000]
    call = write_audio(tmp_path / "call.wav", np.column_stack([np.append(man, woman), np.append(woman, man)]))
    model = isogloss.load("gender")
    first, second = (model.classify(voice, 16000).probability for voice in (man, woman))
    (tmp_path / "labels.csv").write_text(
        "file,start,end,channel\ncall.wav,0,5,left\ncall.wav,0:05,,left\ncall.wav,0,5,right\n"
    )
    (data := tmp_path / "data").mkdir()
    (data / "wav.scp").write_text("call call.wav\n")
    (data / "segments").write_text("a call 0 5 0\nb call 5 -1 0\nc call 0 5 1\n")
    turns = [f"{call}#t={part}" for part in ("0,5&channel=0", "5&channel=0", "0,5&channel=1")]
    for given, names in ((tmp_path / "labels.csv", turns), (tmp_path, turns), (data, "abc"), (data / "wav.scp", "abc")):
        lines = list(map(json.loads, command("classify", "--json", "gender", given).stdout.splitlines()))
        assert [line["path"] for line in lines] == list(names) and abs(first - second) > 0.01
        assert [line["probability"] for line in lines] == pytest.approx([first, second, second], abs=0.002)


def test_a_model_with_a_zeroed_tail_is_refused(tmp_path):
    victim = next(shutil.copytree(SHIPPED["gender"], tmp_path / "model").rglob("layer1.mat"))
    victim.write_bytes(victim.read_bytes()[:-400] + bytes(400))
    assert f"{victim} is missing or damaged" in command("classify", tmp_path / "model", "a.wav", ok=False).stderr


@pytest.mark.parametrize(
    "words", [["gmm-global-train.py", "--num-gauss=1"], ["add-deltas.py"], ["apply-cmvn-sliding.py"], ["copy-feats.py"]]
)
def test_a_nan_is_named_by_key_and_frame(tmp_path, words):
    (tmp_path / "feats.txt").write_text("good [\n1 2\n3 4 ]\nbad [\n1 2\n2 1\n3 nan ]\n")
    refusal = run(*words, "ark,t:feats.txt", "ark:out", cwd=tmp_path, ok=False).stderr
    assert "bad has the value nan at frame 2, column 1" in refusal and not (tmp_path / "out").exists()


def test_lda_keeps_no_empty_dimension_and_says_so(tmp_path):
    points = {
        f"u{c}{n}": [3 * c + x, y] for c in range(3) for n, (x, y) in enumerate([(1, 0), (-1, 0), (0, 1), (0, -1)])
    }
    write_entries(f"ark:{tmp_path}/v.ark", ((key, np.float32(point)) for key, point in points.items()))
    (tmp_path / "labels").write_text("".join(f"{key} {key[1]}\n" for key in points))
    said = run("ivector-compute-lda.py", "--dim=2", "ark:v.ark", "ark:labels", "lda.mat", cwd=tmp_path).stderr
    assert "keeping 1 of the 2" in said and read_matrix(tmp_path / "lda.mat").shape == (1, 3)


def own_vectors(tmp_path, vector_of):
    rows = demo_rows(("american", "scottish"))
    entries = (
        (f"{row['speaker']}-{row['speaker']}", np.float32(vector_of(row["accent"] == "scottish"))) for row in rows
    )
    write_entries(f"ark,scp:{tmp_path}/v.ark,{tmp_path}/v.scp", entries)
    return [
        "--corpus",
        write_sheet(tmp_path / "labels.csv", rows),
        "--vectors",
        tmp_path / "v.scp",
        "--ga-resamples",
        "0",
    ]


def test_lda_on_vectors_with_no_spread_is_refused_with_a_remedy(tmp_path):
    words = [*own_vectors(tmp_path, lambda second: [second]), "--protocols", "full", "--systems", "vectors/lda/ldc"]
    assert "the same vector is listed under different speakers" in recipe(tmp_path / "exp", *words, ok=False).stderr
    words += ["--systems", "mfcc/mean/ldc", "--stop-stage", "4"]  # with audio, stage 0 looks for copies in that
    assert "do not vary within any class" in recipe(tmp_path / "exp", *words, ok=False).stderr


def test_leaving_one_speaker_out_rotates_no_vector_that_standardising_would_see(tmp_path):
    """The class is in the faint columns, which only standardising each column brings out."""
    rng, scales = np.random.default_rng(0), np.repeat([10, 0.1], 50)
    words = own_vectors(tmp_path, lambda second: scales * (rng.normal(size=100) + 4 * second * (scales < 1)))
    words += [
        "--protocols",
        "leave-one-speaker-out",
        "--systems",
        "vectors/standardise/svm-linear",
        "--stop-stage",
        "5",
    ]
    recipe(tmp_path / "exp", *words)
    assert {row["balanced_accuracy"] for row in table(tmp_path / "exp/results.tsv")} == {"100.0"}
