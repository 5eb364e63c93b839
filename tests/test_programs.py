"""What all executables share, the steps, and the job runner."""

import os
import runpy
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from helpers import ENVIRONMENT, ROOT, run, speech, write_audio

from isogloss.errors import InputError
from isogloss.io.tables import read_table, write_entries

PROGRAMS = sorted([*ROOT.glob("bin/*.py"), *ROOT.glob("local/*.py"), ROOT / "utils/validate_data_dir.py"])


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.name)
def test_help_and_refusals(path, capsys):
    program = runpy.run_path(str(path))["program"]
    with pytest.raises(SystemExit) as ended:
        program.parse(["--help"])
    assert ended.value.code == 0 and "usage:" in capsys.readouterr().out and os.access(path, os.X_OK)
    with pytest.raises(InputError, match="required"):
        program.parse([])
    with pytest.raises(InputError, match="--htk-compat is not supported"):
        program.parse(["--htk-compat=true", "a", "b"])


def test_kaldis_option_syntax(tmp_path):
    (tmp_path / "a.conf").write_text("--num-ceps=5  # a comment\n\n--num_mel_bins=30\n--use-energy=F\n")
    (tmp_path / "b.conf").write_text("--num-ceps=6\n--num-mel-bins=31\n")
    program = runpy.run_path(str(ROOT / "bin/compute-mfcc-feats.py"))["program"]
    found = program.parse(
        [
            "--num-mel-bins=32",
            f"--config={tmp_path}/a.conf",
            f"--config={tmp_path}/b.conf",
            "--subtract-mean",
            "in",
            "out",
        ]
    )
    assert (found.num_ceps, found.num_mel_bins, found.use_energy, found.subtract_mean, found.wav_rspecifier) == (
        6,
        32,
        False,
        True,
        "in",
    )


def test_audio_programs_name_what_they_drop_and_refuse_a_wrong_rate(tmp_path):
    files = {"good": write_audio(tmp_path / "a.wav", speech()), "tiny": write_audio(tmp_path / "b.wav", speech()[:100])}
    (tmp_path / "wav.scp").write_text("".join(f"{key} {path}\n" for key, path in files.items()))
    assert "tiny has no frames" in run("compute-mfcc-feats.py", "scp:wav.scp", "ark:m.ark", cwd=tmp_path).stderr
    run("compute-vad-sohn.py", "scp:wav.scp", "ark:v.ark", cwd=tmp_path)
    run(
        "apply-feature-warping.py", "ark:select-voiced-frames.py ark:m.ark ark:v.ark ark:- |", "ark:w.ark", cwd=tmp_path
    )
    mfcc, vad, warped = (dict(read_table(f"ark:{tmp_path}/{name}.ark"))["good"] for name in "mvw")
    assert len(mfcc) == len(vad) > vad.sum() == len(warped) > 400 and warped.std() == pytest.approx(1, abs=0.05)
    assert (
        "--allow-downsample"
        in run(
            "compute-mfcc-feats.py", "--sample-frequency=8000", "scp:wav.scp", "ark:x.ark", cwd=tmp_path, ok=False
        ).stderr
    )
    assert not (tmp_path / "x.ark").exists()


def test_the_steps_on_anyones_features_without_a_vad(tmp_path):
    home = tmp_path / 'it\'s "$(touch ran)" here'
    (home / "data").mkdir(parents=True)
    (home / "data/feats.scp").touch()
    assert (
        "feats.scp is missing or empty"
        in run(ROOT / "steps/train_diag_ubm.sh", "data", 4, "ubm", cwd=home, ok=False).stderr
    )
    rng = np.random.default_rng(0)
    write_entries(
        f"ark,scp:{home}/f.ark,{home}/data/feats.scp",
        (
            (f"u{n}", rng.normal(0, 1, (20, 6)) + n * np.eye(6)[0] / 2 + 20 * (np.arange(20)[:, None] % 4))
            for n in range(5)
        ),
    )
    assert (
        "found 100 frames, and 64 Gaussians need"
        in run(ROOT / "steps/train_diag_ubm.sh", "data", 64, "ubm", cwd=home, ok=False).stderr
    )
    run(ROOT / "steps/train_diag_ubm.sh", home / "data", 4, home / "ubm", cwd=tmp_path)
    run(
        ROOT / "steps/train_ivector_extractor.sh",
        "--ivector-dim",
        10,
        "--num-iters",
        2,
        "ubm/final.dubm",
        "data",
        "extractor",
        cwd=home,
    )
    run(ROOT / "steps/extract_ivectors.sh", "--nj", 1, "extractor", "data", "out", cwd=home)
    vectors = np.stack([vector for _, vector in read_table(f"scp:{home}/out/ivector.scp")])
    assert (
        vectors.shape == (5, 10)
        and abs(np.corrcoef(vectors[:, 0], range(5))[0, 1]) > 0.9
        and not list(tmp_path.rglob("ran"))
    )


def test_the_runner_keeps_kaldis_contract(tmp_path):
    run(
        "run.py",
        "--mem",
        "4G",
        "--max-jobs-run",
        "2",
        "JOB=1:3",
        "log/a.JOB.log",
        "echo",
        "job  JOB",
        "|",
        "tr",
        "a-z",
        "A-Z",
        ">",
        "out.JOB",
        cwd=tmp_path,
    )
    assert (tmp_path / "out.3").read_text() == "JOB  3\n" and "# Ended (code 0)" in (
        tmp_path / "log/a.2.log"
    ).read_text()
    assert (
        f"{tmp_path}/b.2.log"
        in run("run.py", "JOB=1:2", "b.JOB.log", "test", "JOB", "=", "1", "|", "cat", cwd=tmp_path, ok=False).stderr
    )
    assert "should contain JOB" in run("run.py", "JOB=1:2", "one.log", "true", cwd=tmp_path, ok=False).stderr


def test_an_interrupted_runner_leaves_no_job_behind(tmp_path):
    (tmp_path / "job.sh").write_text("(sleep 1; touch late) & touch started; wait\n")
    runner = subprocess.Popen(
        [sys.executable, ROOT / "utils/run.py", "a.log", "bash", "job.sh"], cwd=tmp_path, env=ENVIRONMENT
    )
    while not (tmp_path / "started").exists():
        assert runner.poll() is None
        time.sleep(0.01)
    runner.send_signal(signal.SIGTERM)
    assert runner.wait(20) == 130
    time.sleep(1.3)
    assert not (tmp_path / "late").exists()


def test_a_runner_stops_if_its_recipe_died_before_it_started(tmp_path):
    gone = run("bash", "-c", "echo $$").stdout.strip()
    run("run.py", tmp_path / "a.log", "sleep", "20", env={"ISOGLOSS_RECIPE_PID": gone}, ok=False)
    assert "Ended (code 0)" not in (tmp_path / "a.log").read_text()
