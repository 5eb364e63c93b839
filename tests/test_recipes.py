"""Running, rerunning and refusing, through run.sh."""

import fcntl
import re
import shutil

import numpy as np
import pytest
from helpers import (
    ROOT,
    SHARED,
    SMALL,
    checksums,
    command,
    demo_rows,
    need,
    pairs,
    recipe,
    run,
    speech,
    table,
    time_stamps,
    write_audio,
    write_sheet,
)

import isogloss
from isogloss.io.data_dir import DataDir, faults
from isogloss.io.files import read_json
from isogloss.io.tables import read_table, write_entries
from isogloss.links.grid import systems_within

WORDS = [*SMALL, "--stop-stage", "5"]
IVECTORS = "splits/folds-1+2/sdc-13-20/ubm-16-1/ivector-8"


@pytest.fixture
def done(tmp_path):
    """A finished experiment on a copy of some audio."""
    rows = [row | {"path": shutil.copy(row["path"], tmp_path)} for row in demo_rows()]
    recipe(tmp_path / "exp", "--corpus", write_sheet(tmp_path / "labels.csv", rows), *WORDS)
    return tmp_path / "exp", rows


def redone(exp, *words):
    """The files that a run writes."""
    before = time_stamps(exp)
    recipe(exp, *WORDS, *words)
    return {name for name, stamp in time_stamps(exp).items() if before.get(name) != stamp}


def stages(names):
    return {int(name[len("log/stage")]) for name in names if name.endswith("job.log")}


def test_a_rerun_does_only_what_is_asked_or_out_of_date(done):
    exp, rows = done
    assert faults(exp / "data") == [] and (exp / IVECTORS / "final.ie").exists()
    assert redone(exp, "--nj", "1") == set()

    forced = redone(exp, "--stage", "4")
    assert (
        stages(forced) == {4, 5} and {"results.tsv", "fusion/utt2hyp", f"{IVECTORS}/lnorm/rlda/transform.mat"} <= forced
    )
    assert not [
        name for name in forced if not name.startswith(("log/", "fusion/", "results")) and "/lnorm/" not in name
    ]

    assert stages(redone(exp, "--fusion-rule", "vote")) == {5}
    rows[0]["accent"] = "scottish"
    write_sheet(exp.parent / "labels.csv", rows)
    assert "stage 0 is not up to date" in recipe(exp, *WORDS, "--stage", "4", ok=False).stderr
    relabelled = redone(exp)
    assert stages(relabelled) == {0, 1, 4, 5} and not any("parts" in name for name in relabelled)
    assert not any("folds-2+3/sdc" in name for name in relabelled)

    refusal = recipe(exp, *WORDS, "--stage", "4", "--systems", "sdc-13-20/ubm-8/ivector-4/ldc", ok=False).stderr
    assert "stage 2 is not up to date, as --systems has changed" in refusal and "--stage 2" in refusal


def test_an_experiment_remembers_its_options_until_told_to_forget_them(tmp_path):
    write_sheet(tmp_path / "labels.csv", demo_rows(speakers=3))
    (tmp_path / "a.conf").write_text("seed=3\n")

    def settings(*words, ok=True, cwd=tmp_path):
        said = recipe(tmp_path / "exp", "--stop-stage", "0", *words, cwd=cwd, ok=ok)
        stored = read_json(tmp_path / "exp/settings.json")
        return [stored[name] for name in ("seed", "ga_resamples", "protocols")] if ok else said.stderr

    assert settings("--corpus", "labels.csv", "--config", "a.conf", *SMALL) == ["3", "0", "full"]
    assert settings("--ga-resamples", "2", cwd="/") == ["3", "2", "full"]
    assert "--seed has changed" in settings("--seed", "4", "--stop-stage", "1", "--stage", "1", ok=False)
    assert settings("--forget", "ga-resamples") == ["3", "20", "full"]
    (tmp_path / "a.conf").unlink()
    assert "--forget config" in settings(ok=False)
    assert settings("--config", "conf/stanford.conf", "--seed", "1") == ["1", "0", "full"]
    assert settings("--forget", "all")[:2] == ["0", "20"] and len(pairs(tmp_path / "exp/data/utt2spk")) == 9


@pytest.mark.slow
def test_changed_audio_and_a_users_own_vectors_are_noticed(done):
    exp, rows = done
    vectors = exp / IVECTORS / "ivector.scp"
    write_entries(
        f"ark,scp:{exp.parent}/mine.ark,{vectors}", [(key, row[:5]) for key, row in read_table(f"scp:{vectors}")]
    )
    swapped = redone(exp)
    assert [name for name in swapped if name.endswith("transform.mat")] == [
        f"{IVECTORS}/lnorm/rlda/transform.mat"
    ] and 3 not in stages(swapped)
    write_audio(exp.parent / rows[0]["path"], speech(2 + 5 * 12), format="WAV")
    changed = redone(exp)
    assert stages(changed) == {0, 1, 2, 3, 4, 5}
    assert len([name for name in changed if re.fullmatch(r"log/stage1/feats/\d/job.log", name)]) == 1
    write_sheet(exp.parent / "labels.csv", [*rows, demo_rows(speakers=7)[6]])
    shards = [name for name in redone(exp) if re.fullmatch(r"log/stage./(inspection|feats)/\d/job.log", name)]
    assert len(shards) == 2 and len(list(exp.glob("log/stage1/feats/*"))) == 2


@pytest.mark.slow
def test_neither_nj_nor_the_order_of_the_rows_changes_a_result(tmp_path):
    rows = [{name: row[name] for name in ("path", "speaker", "accent")} for row in demo_rows()]
    found = []
    for nj, order in (("1", rows), ("2", rows[::-1])):
        recipe(tmp_path / nj, "--corpus", write_sheet(tmp_path / f"{nj}.csv", order), "--nj", nj, *WORDS)
        found.append(
            checksums(tmp_path / nj, "*.ark")
            | checksums(tmp_path / nj, "*utt2hyp")
            | checksums(tmp_path / nj, "results.tsv")
        )
    assert found[0] == found[1] and len(found[0]) > 20


@pytest.mark.slow
def test_abi1_on_a_generated_tree_at_22050_hz(tmp_path):
    for number in range(18):
        accent, sex = ("brm", "gla", "sse")[number % 3], ("female", "male")[number // 3 % 2]
        folder = tmp_path / f"ABI-1 Corpus/accents/{accent}_001/{sex}/abc{number // 6:03d}"
        samples = speech(1 + (0, 1, 4)[number % 3] + 5 * (number // 3), 22050)
        for name, part in zip(
            ("shortpassagea_CT", "shortpassageb_CT", "ShortPassageC_CT", "words_CT"),
            np.array_split(samples, 4),
            strict=True,
        ):
            write_audio(folder / f"{name}.wav", part, 22050)
    (tmp_path / "small.conf").write_bytes(
        b"\xef\xbb\xbfsystems=(sdc-{13-20-4000,19-40-11025,19-40-16000}/ubm-16-1/ivector-8/lnorm/lda/ldc)\r\n"
    )
    words = ["--corpus", "ABI-1 Corpus", "--config", "conf/thesis.conf", "--config", "small.conf", "--stop-stage", "6"]
    ran = recipe("exp", *words, name="abi1", cwd=tmp_path)
    exp = tmp_path / "exp"
    assert (
        "18 speakers and 54 utterances (the whole corpus has 285 and 855)" in ran.stderr
        and "sdc-19-40-16000" in ran.stderr
    )
    assert (exp / "data/sample_rate").read_text() == "22050\n" and len(pairs(exp / "fusion/utt2hyp")) == 54
    assert {path.name: next(read_table(f"scp:{path}/feats.scp"))[1].shape[1] for path in exp.glob("feats/sdc*")} == {
        "sdc-13-20-4000": 62,
        "sdc-19-40-11025": 68,
    }
    assert "published by its authors" in ran.stdout and "85.96" in ran.stdout and "read the same text" in ran.stdout
    assert len(table(exp / "report/projection.tsv")) == 18


@pytest.mark.slow
def test_bad_files_are_named_and_counted_until_they_are_too_many(tmp_path):
    bad = [write_audio(tmp_path / "empty.wav", np.zeros(0)), write_audio(tmp_path / "silent.wav", np.zeros(32000))]
    rows = demo_rows()
    rows += [rows[0] | {"path": path} for path in bad]
    ran = recipe(tmp_path / "exp", "--corpus", write_sheet(tmp_path / "labels.csv", rows), *WORDS)
    assert "-empty (it has only 0 samples)" in ran.stderr and "-silent (it has no speech)" in ran.stderr
    assert {(row["tested"], row["skipped"]) for row in table(tmp_path / "exp/results.tsv")} == {("18", "2")}
    write_sheet(tmp_path / "labels.csv", rows + [rows[0] | {"path": f"gone{n}.wav"} for n in range(2)])
    refusal = recipe(tmp_path / "exp", *WORDS, ok=False).stderr
    assert (
        "4 of 22 utterances are unusable" in refusal and "gone0.wav" in refusal and "log/stage0/data/job.log" in refusal
    )


def test_one_recording_under_two_names_is_refused(tmp_path):
    rows = demo_rows()
    rows[0]["path"], rows[1]["path"] = (
        write_audio(tmp_path / "a.wav", speech()),
        write_audio(tmp_path / "b.flac", speech()),
    )
    refusal = recipe(tmp_path / "exp", "--corpus", write_sheet(tmp_path / "labels.csv", rows), *WORDS, ok=False).stderr
    assert "same recording" in refusal and "a.wav" in refusal and "b.flac" in refusal


@pytest.mark.slow
def test_a_data_directory_with_segments_pipes_and_its_own_test_set(tmp_path):
    data = DataDir()
    for row in demo_rows():
        name = row["speaker"]
        data.wav[name] = f"cat '{row['path']}' |"
        data.spk2fold[name] = "test" if row["fold"] == "1" else "train"
        for key, times in ((f"{name}-a", "0 4"), (f"{name}-b", "4 -1")):
            data.segments[key], data.utt2spk[key], data.utt2lang[key] = f"{name} {times}", name, row["accent"]
    data.write(tmp_path / "data")
    before = time_stamps(tmp_path / "data")
    recipe(tmp_path / "exp", "--corpus", tmp_path / "data", *SMALL)
    assert pairs(tmp_path / "exp/fusion/utt2hyp").keys() == {
        key for key, name in data.utt2spk.items() if data.spk2fold[name] == "test"
    }
    assert table(tmp_path / "exp/results.tsv")[0]["skipped"] == "0" and time_stamps(tmp_path / "data") == before
    assert "would be overwritten" in recipe(tmp_path, "--corpus", tmp_path / "data", ok=False).stderr


@pytest.mark.slow
def test_a_corpus_too_large_to_hold_takes_its_statistics_in_parts(tmp_path):
    data, split = DataDir(), tmp_path / "exp/splits/folds-1+2/mfcc"
    for row in demo_rows():
        name = row["speaker"]
        data.wav[name], data.spk2fold[name] = row["path"], row["fold"]
        for start in range(110):
            key = f"{name}-{start:03d}"
            data.segments[key] = f"{name} {start / 25} {start / 25 + 1.5}"
            data.utt2spk[key], data.utt2lang[key] = name, row["accent"]
    data.write(tmp_path / "data")
    words = ["--systems", "mfcc/ubm-4-1/ivector-5/ldc", "--protocols", "full", "--stop-stage", "3"]
    recipe(tmp_path / "exp", "--corpus", tmp_path / "data", *words)
    models, feats = (split / "ubm-4-1/final.dubm", split / "ubm-4-1/ivector-5/final.ie"), tmp_path / "exp/feats/mfcc"
    tables = f"scp:{feats}/feats.scp", f"ark:{tmp_path}/again.ark"
    run("ivector-extract-from-feats.py", f"--vad=scp:{feats}/vad.scp", *models, *tables)
    found, again = dict(read_table(f"scp:{split}/ubm-4-1/ivector-5/ivector.scp")), dict(read_table(tables[1]))
    assert found.keys() == data.utt2spk.keys()
    np.testing.assert_allclose([found[key] for key in again], list(again.values()), atol=1e-3)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--stage"], "--stage needs a value"),
        (["--stage", "a[$(touch ran)]"], "should be a whole number"),
        (["--PATH", "x"], "there is no option --PATH"),
        (["--stage", "4"], "Run with --stage 0"),
        (["--config", "none.conf"], "no configuration file"),
        (["--config", "hyphen.conf"], "write 'stop-stage' as name=value, with _"),
        (["--config", "path.conf"], "write 'whisper-folder' as name=value"),
        (["--config", "both.conf"], "write 'stop-stag' as name=value"),
        (["--config", "typo.conf"], "sets protocol, which is not an option"),
        (["--corpus", "nowhere"], "does not exist"),
        (["--protocols", "5s"], "no protocol 5s"),
        (["--systems", "sdc/ubm-x/ivector/ldc"], "gaussians should be a value"),
        (["--systems", "sdc/ivector/ldc"], "cannot stand there"),
        (["--systems", "sdc/ubm/ivector/lda"], "should end in a classifier"),
    ],
)
def test_mistakes_are_refused_before_any_work(tmp_path, words, message):
    (tmp_path / "typo.conf").write_text("protocol=full\n")
    (tmp_path / "hyphen.conf").write_text("systems=(\n  mfcc-pitch=true/ubm/map\n)\nstop-stage=3\n")
    (tmp_path / "path.conf").write_text("whisper-folder=/models/whisper\n")
    (tmp_path / "both.conf").write_text("stop-stag=3\n")
    assert message in recipe("exp", *words, cwd=tmp_path, ok=False).stderr
    assert not (tmp_path / "ran").exists() and not (tmp_path / "exp/data").exists()


def test_a_large_corpus_is_inspected_in_parts(tmp_path):
    gains = np.linspace(0.2, 0.9, 1001)[:, None] / 32768
    clips = gains * speech(rate=8000)[3200:8000]  # too short for a fingerprint, and no two with the same samples
    rows = [
        {"path": write_audio(tmp_path / f"{n}.wav", samples, 8000), "speaker": f"s{n % 12}", "accent": "ab"[n % 2]}
        for n, samples in enumerate(clips)
    ]
    exp, words = tmp_path / "exp", ("--corpus", write_sheet(tmp_path / "labels.csv", rows), "--stop-stage", "0")
    recipe(exp, *words)
    assert len(pairs(exp / "data/wav.scp")) == 1001 and len(list(exp.glob("log/stage0/inspection/*"))) == 2
    before = time_stamps(exp)
    rows[0]["path"].write_text("no longer audio")
    assert "skipping" in recipe(exp, *words).stderr and len(pairs(exp / "data/wav.scp")) == 1000
    logs = {name for name, stamp in time_stamps(exp).items() if before.get(name) != stamp and name.endswith("job.log")}
    assert len(logs) == 2 and "log/stage0/data/job.log" in logs


def test_a_second_run_in_one_directory_is_refused(tmp_path):
    with (tmp_path / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "another run" in recipe(tmp_path, ok=False).stderr


@pytest.mark.parametrize(
    ("name", "rate", "count"),
    [
        ("thesis", 8000, 175),
        ("thesis-full", 8000, 840),
        ("thesis-full", 22050, 2520),
        ("thesis-classifiers", 8000, 315),
        ("ivector", 8000, 70),
    ],
)
def test_the_published_grids(name, rate, count):
    listed = run("bash", "-c", '. "$0"; echo "${systems[@]}"', ROOT / f"steps/conf/accent/{name}.conf").stdout.split()
    assert len(systems_within(listed, rate)) == count


@pytest.mark.slow
def test_any_column_is_a_task(tmp_path):
    corpus, kept = SHARED / "common-voice-languages", ["hu", "lt", "sah"]
    need(corpus.is_dir(), f"this needs real speech, in {corpus}")
    command("new", "recipe", "--corpus", corpus, "--label", "Language", "--classes", " ".join(kept), cwd=tmp_path)
    assert "the true language" in run(tmp_path / "recipe/run.sh", *SMALL, "--folds", "2").stdout
    model = isogloss.load(tmp_path / "recipe/exp/model")
    assert model.task == "language" and model.classes == sorted(kept)
