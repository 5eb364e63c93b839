"""Running jobs as Slurm job arrays. It needs sbatch, squeue and scancel, and no accounting database."""

import os
import re
import secrets
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from isogloss.errors import InputError
from isogloss.io.files import read_text, write_text
from isogloss.jobs.tasks import Interruptions, Task, count_option, job_environment, parse, progress_bar

USAGE = (
    "usage: slurm.py [--max-jobs-run N] [--num-threads N] [--mem SIZE] [--gpu N] [--SBATCH-OPTION VALUE] "
    "[JOB=1:N] LOG command ...\n       slurm.py --cancel MARKER"
)
# Names a file that holds the Slurm jobs' name while any may exist, so that a rerun can cancel what a kill left.
MARKER_VARIABLE = "ISOGLOSS_SLURM_MARKER"
_LARGEST_ARRAY = 1000  # Slurm's usual limit
_PATIENCE_SECONDS = 600  # with a controller that does not answer
_FAILURES = {
    "FAILED": "failed",
    "CANCELLED": "was cancelled",
    "TIMEOUT": "ran out of time: raise --time in cmd.sh",
    "DEADLINE": "missed its deadline",
    "OUT_OF_MEMORY": "ran out of memory: raise --mem in cmd.sh",
    "NODE_FAIL": "lost its node",
    "BOOT_FAIL": "lost its node",
    "PREEMPTED": "was pre-empted",
}


def _slurm(*words: str, script: str = "", environment: dict[str, str] | None = None) -> str:
    if not shutil.which(words[0]):
        raise InputError(f"Slurm's {words[0]} is not on the PATH: run on a cluster's login node, or use --cmd run.py")
    # In a session of its own, so that Ctrl-C cannot cut a submission or a cancellation short.
    done = subprocess.run(
        words, input=os.fsencode(script), capture_output=True, env=environment, start_new_session=True
    )
    if done.returncode:
        raise InputError(f"{words[0]} failed: {' '.join(done.stderr.decode(errors='replace').split())}")
    return done.stdout.decode()


def _script(tasks: Sequence[Task]) -> str:
    cases = [
        f"{index}) log={shlex.quote(str(task.log.absolute()))} command={shlex.quote(task.command)} ;;"
        for index, task in enumerate(tasks)
    ]
    lines = [
        "#!/usr/bin/env bash",
        "case $SLURM_ARRAY_TASK_ID in",
        *cases,
        "esac",
        'exec >>"$log" 2>&1 </dev/null || exit',
        'echo "# Started at $(date) on $HOSTNAME, as Slurm job ${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"',
        'bash -o pipefail -c "$command"',
        "status=$?",
        'echo "# Ended (code $status) at $(date), after $SECONDS s"',
        "exit $status",
    ]
    return "\n".join(lines) + "\n"


def _states(name: str, array: str) -> dict[int, str]:
    listing = _slurm("squeue", "--noheader", "--array", "--states=all", f"--name={name}", "--format=%F %K %T")
    rows = (line.split() for line in listing.splitlines())
    return {int(index): state for job, index, state in rows if job == array and index.isdecimal()}


def _outcome(task: Task, state: str | None) -> str | None:
    """Nothing while the task is queued or running, and then "" or what went wrong."""
    if state is None:  # Slurm forgets a job some minutes after it ends, and a waiting one as it is cancelled
        ended = re.search(r"^# Ended \(code (\d+)\)", task.log.read_text(errors="replace"), re.MULTILINE)
        state = "CANCELLED" if not ended else "FAILED" if int(ended[1]) else "COMPLETED"
    return "" if state == "COMPLETED" else _FAILURES.get(state)


def cancel(name: str) -> None:
    """Returns once no job of this name is left."""
    end = time.monotonic() + _PATIENCE_SECONDS
    while _slurm("squeue", "--noheader", f"--name={name}", "--format=%i").strip():
        if time.monotonic() > end:
            raise InputError(f"Slurm has not stopped the jobs named {name}: see squeue --name={name}")
        _slurm("scancel", f"--name={name}")
        time.sleep(0.2)


def _follow(tasks: Sequence[Task], name: str, array: str, interruptions: Interruptions) -> None:
    """After a failure, waiting jobs are cancelled, and running ones finish so that a rerun need not repeat them."""
    unfinished, failure = dict(enumerate(tasks)), None
    started = answered = time.monotonic()
    with closing(progress_bar(len(tasks))) as bar:
        while unfinished:
            interruptions.wait(min(0.2 + (time.monotonic() - started) / 50, 15))
            try:
                states, answered = _states(name, array), time.monotonic()
            except InputError:
                if time.monotonic() - answered > _PATIENCE_SECONDS:
                    raise
                continue
            for index, task in list(unfinished.items()):
                if (outcome := _outcome(task, states.get(index))) is None:
                    continue
                del unfinished[index]
                if outcome:
                    task.add_to_log(f"Slurm job {array}_{index} {outcome}")
                if outcome and not failure:
                    failure = task.failure(outcome)
                    _slurm("scancel", "--state=PENDING", f"--name={name}")
            bar.n = len(tasks) - len(unfinished)
            bar.refresh()
    if failure:
        raise failure


def run(tasks: list[Task], options: dict[str, str]) -> None:
    at_once, gpus = count_option(options, "--max-jobs-run", 0), count_option(options, "--gpu", 0)
    threads = max(1, count_option(options, "--num-threads", 1))
    name, marker = f"isogloss-{secrets.token_hex(6)}", os.environ.get(MARKER_VARIABLE)
    words = [f"--cpus-per-task={threads}", *([f"--gres=gpu:{gpus}"] if gpus else [])]
    words += [f"{option}={value}" if option.startswith("--") else option + value for option, value in options.items()]
    words += ["--parsable", "--export=ALL", "--ntasks=1", "--output=/dev/null", f"--job-name={name}"]
    interruptions, submitted = Interruptions(), False
    if marker:
        write_text(marker, name)
    try:
        for part in (tasks[first : first + _LARGEST_ARRAY] for first in range(0, len(tasks), _LARGEST_ARRAY)):
            for task in part:
                task.begin_log()
            span = f"--array=0-{len(part) - 1}{f'%{at_once}' if at_once else ''}"
            array = _slurm("sbatch", *words, span, script=_script(part), environment=job_environment(threads))
            submitted = True
            _follow(part, name, array.partition(";")[0].strip(), interruptions)
    finally:
        if submitted:
            cancel(name)
        if marker:
            Path(marker).unlink()


def main() -> None:
    if len(sys.argv) == 3 and sys.argv[1] == "--cancel":
        cancel(read_text(sys.argv[2]).strip())
        Path(sys.argv[2]).unlink(missing_ok=True)
    else:
        run(*parse(sys.argv[1:], USAGE))
