"""Being killed, interrupted or out of disk, locally and on Slurm. ISOGLOSS_TEST_KILLS sets the number of kills."""

import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from helpers import ENVIRONMENT, ROOT, checksums, demo_rows, need, recipe, run, time_stamps, write_sheet

pytestmark = pytest.mark.slow

CONFIG = """
systems=(fbank-24/vtln-3-4/cepstra-10/cmvn/ubm-8-1/{ivector-6/lnorm/rlda/ldc,supervector/lnorm/ridge})
protocols=full ga_resamples=2 ga_generations=3
"""
SLURM = [sys.executable, ROOT / "utils/slurm.py"]


def outcome(exp):
    """Every prediction and score, and the whole model."""
    return (
        checksums(exp, "*utt2hyp")
        | checksums(exp, "scores.ark")
        | checksums(exp, "results.tsv")
        | checksums(exp / "model")
    )


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    (folder / "small.conf").write_text(CONFIG)
    words = ["--corpus", write_sheet(folder / "labels.csv", demo_rows()), "--config", folder / "small.conf"]
    recipe(folder / "exp", *words)
    ended = [
        max(path.stat().st_mtime for path in folder.glob(f"exp/log/stage{stage}/**/record.json")) for stage in range(8)
    ]
    began = [(folder / "exp/settings.json").stat().st_mtime, *ended]
    return words, outcome(folder / "exp"), [end - start for start, end in zip(began, ended, strict=False)]


def started(exp, words, stage):
    """A run in its own process group, as a terminal gives it, once it has reached the stage."""
    process = subprocess.Popen(
        list(map(str, [ROOT / "egs/demo/run.sh", "--exp", exp, *words])),
        env=ENVIRONMENT,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert any(line.startswith(f"Stage {stage}") for line in process.stdout)
    return process


def processes_in(exp):
    return [line for line in run("ps", "-A", "-ww", "-o", "args=").stdout.splitlines() if str(exp) in line]


def soon(condition, seconds=30):
    end = time.monotonic() + seconds
    while not (found := condition()) and time.monotonic() < end:
        time.sleep(0.05)
    return found


def finished_jobs(exp):
    return {name: stamp for name, stamp in time_stamps(exp).items() if name.endswith("record.json")}


@pytest.mark.parametrize("trial", range(int(os.environ.get("ISOGLOSS_TEST_KILLS", "4"))))
def test_a_rerun_after_sigkill_gives_the_same_predictions(undisturbed, tmp_path, trial):
    (words, wanted, seconds), stage, exp = undisturbed, (7 + 3 * trial) % 8, tmp_path / "exp"
    for share in (1, 0.3, 0):  # on a machine that is now less busy, the run may end before the kill
        shutil.rmtree(exp, ignore_errors=True)
        process = started(exp, words, stage)
        time.sleep(random.Random(trial).uniform(0, 0.9 * share * seconds[stage]))
        # In turn: everything that the terminal knows of, and the script alone.
        (os.kill if trial % 3 == 1 else os.killpg)(process.pid, signal.SIGKILL)
        if process.wait():
            break
    assert process.returncode == -signal.SIGKILL
    before = finished_jobs(exp)
    recipe(exp, *words)
    assert outcome(exp) == wanted and before.items() <= finished_jobs(exp).items()
    assert not processes_in(exp) and not list(exp.rglob("*.partial"))


def test_ctrl_c_leaves_no_process(undisturbed, tmp_path):
    words, wanted, _ = undisturbed
    process = started(tmp_path / "exp", words, 4)
    assert soon(lambda: any("score-systems" in line for line in processes_in(tmp_path)))
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait(20) != 0 and soon(lambda: not processes_in(tmp_path), 1)
    recipe(tmp_path / "exp", *words)
    assert outcome(tmp_path / "exp") == wanted


def test_a_full_disk_is_named_and_loses_nothing(undisturbed, tmp_path):
    (words, wanted, _), disk = undisturbed, tmp_path / "disk"
    disk.mkdir()
    mounted = (
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=600k", "tmpfs", disk], capture_output=True).returncode == 0
    )
    try:
        # Without the right to mount, a limit on the size of files makes writes fail in the same way.
        limit = "" if mounted else "ulimit -f 300; "
        for size in ("2500k", "100m") if mounted else ("",):
            refusal = run(
                "bash", "-c", f'{limit}"$@"', "-", ROOT / "egs/demo/run.sh", "--exp", disk / "exp", *words, ok=False
            )
            assert "No space left" in refusal.stderr or "File too large" in refusal.stderr, refusal.stderr
            if mounted:
                run("mount", "-o", f"remount,size={size}", disk)
        recipe(disk / "exp", *words)
        assert outcome(disk / "exp") == wanted
    finally:
        if mounted:
            run("umount", disk)


@pytest.fixture
def slurm():
    need(
        shutil.which("sbatch") and os.environ.get("SLURM_CONF"),
        "these need a Slurm cluster of their own: run .ci/slurm.sh DIR, and export SLURM_CONF=DIR/slurm.conf",
    )
    yield
    assert soon(lambda: not queued())


def queued():
    return run("squeue", "--noheader", "--array", "--format=%i %T %j").stdout.splitlines()


def test_the_demo_gives_the_same_predictions_through_slurm(slurm, tmp_path):
    words = ["--protocols", "full"]
    recipe(tmp_path / "local", *words)
    recipe(tmp_path / "on 100% slurm", *words, "--cmd", "slurm.py --mem 1G --time 10")
    assert outcome(tmp_path / "local") == outcome(tmp_path / "on 100% slurm")
    assert "as Slurm job" in (tmp_path / "on 100% slurm/log/stage7/model/job.log").read_text()


def test_slurm_jobs_that_fail_are_cancelled_or_time_out_are_named(slurm, tmp_path):
    failed = run(
        *SLURM,
        "JOB=1:3",
        tmp_path / "a.JOB.log",
        "echo",
        "two  JOB",
        "|",
        "cat",
        ";",
        "test",
        "JOB",
        "!=",
        "3",
        ok=False,
    )
    assert f"{tmp_path}/a.3.log" in failed.stderr and "two  1\n# Ended (code 0)" in (tmp_path / "a.1.log").read_text()
    assert "--bogus" in run(*SLURM, "--bogus", "1", tmp_path / "b.log", "true", ok=False).stderr
    for action, message in (
        (["scancel"], "was cancelled"),
        (["scontrol", "update", "EndTime=now+2", "JobId="], "ran out of time"),
    ):
        runner = subprocess.Popen(
            [*SLURM, "--time", "5", tmp_path / "c.log", "sleep", "200"],
            env=ENVIRONMENT,
            stderr=subprocess.PIPE,
            text=True,
        )
        job = soon(lambda: [line.split()[0] for line in queued() if "RUNNING" in line])[0]
        run(*action[:-1], action[-1] + job) if len(action) > 1 else run(*action, job)
        said = runner.communicate(timeout=120)[1]
        assert runner.returncode == 1 and message in said and f"{tmp_path}/c.log" in said


def test_slurm_as_a_plain_user_with_a_hidden_partition_and_small_arrays(slurm):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        for name in ("squeue", "sbatch", "scancel"):  # each is counted, and run as someone who is not root
            (wrapper := Path(folder, name)).write_text(
                f"#!/bin/sh\necho {name} >>{folder}/calls\n"
                f'exec setpriv --reuid=65534 --regid=65534 --clear-groups {shutil.which(name)} "$@"\n'
            )
            wrapper.chmod(0o755)
        settings = {"PATH": f"{folder}:{ENVIRONMENT['PATH']}", "SQUEUE_PARTITION": "all"}
        words = ["--partition=hidden", "--mem=100M", "--requeue", "JOB=1:30", f"{folder}/JOB.log"]
        run(
            "bash",
            "-c",
            'umask 0; "$@"',
            "-",
            *SLURM,
            *words,
            "sleep",
            "$((JOB==1?7:0));",
            "id",
            "-u",
            cwd=folder,
            env=settings,
        )
        assert all("\n65534\n" in Path(folder, f"{number}.log").read_text() for number in range(1, 31))
        calls = Path(folder, "calls").read_text().split()
        assert calls.count("sbatch") == 3 and 1 <= calls.count("squeue") <= 8  # 30 are refused, and then twice 15 run


def test_no_slurm_job_outlives_ctrl_c_or_a_rerun(slurm, undisturbed, tmp_path):
    (words, wanted, _), exp = undisturbed, tmp_path / "exp"
    recipe(exp, *words, "--stop-stage", "3")
    for ending in (signal.SIGINT, signal.SIGKILL):
        process = started(exp, [*words, "--cmd", "slurm.py --begin now+600"], 4)
        assert soon(queued)
        os.killpg(process.pid, ending)
        process.wait(30)
        assert bool(queued()) == (ending == signal.SIGKILL)
    recipe(exp, *words)
    assert outcome(exp) == wanted


def test_a_runner_that_works_as_kaldis_cluster_runners_do(undisturbed, tmp_path):
    """They keep a script in q/ beside the log, put a variable for JOB, and give jobs only what ./path.sh sets."""
    (words, wanted, _), runner = undisturbed, tmp_path / "queue"
    runner.write_text(
        """#!/usr/bin/env bash
        set -e
        last=${1#*:} log=$2 command=${*:3}
        mkdir -p "$(dirname "$log")/q" && script=$(dirname "$log")/q/job.sh
        echo "cd $PWD; . ./path.sh; (${command//JOB/\\$\\{TASK\\}}) >${log//JOB/\\$TASK} 2>&1" >"$script"
        seq "$last" | xargs -P 2 -I @@ env -i PATH="$PATH" $(env | grep ^OPENBLAS_[CL]) TASK=@@ bash -e "$script"
        """
    )
    runner.chmod(0o755)
    recipe("exp", *words, "--cmd", "./queue", cwd=tmp_path)
    assert outcome(Path(tmp_path, "exp")) == wanted
