"""Running jobs as Slurm job arrays. It needs sbatch, squeue and scancel, and no accounting database."""

import os
import re
import secrets
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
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
_LARGEST_ARRAY = 1000  # Slurm's usual limit; it is halved for as long as a cluster refuses it
_TOO_MANY = re.compile(r"Invalid job array specification|MaxSubmit|GrpSubmit")
_FIRST_QUERY_SECONDS, _QUERY_SECONDS = 5, 60  # the logs tell of most endings, and Slurm is asked only for the rest
_LOGS_AHEAD = 50  # that are read past the last one that has ended
_MOST_REFUSALS = 60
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
    # A user's own defaults for these commands would hide jobs from them.
    environment = {
        name: value
        for name, value in (environment or os.environ).items()
        if not name.startswith(("SQUEUE_", "SCANCEL_"))
    }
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


@dataclass(frozen=True)
class _Jobs:
    """All that one runner submits."""

    name: str
    clusters: str = ""

    def _command(self, program: str, *words: str) -> str:
        return _slurm(program, f"--name={self.name}", *[f"--clusters={self.clusters}"] * bool(self.clusters), *words)

    def states(self, array: str) -> dict[int, str]:
        try:
            words = f"--jobs={array}", "--all", "--noheader", "--array", "--states=all", "--format=%K %T"
            listing = self._command("squeue", *words)
        except InputError as error:
            if "Invalid job id" not in str(error):  # it has been forgotten
                raise
            listing = ""
        return {int(index): state for index, state in re.findall(r"(?m)^(\d+) (\w+)$", listing)}

    def cancel_waiting(self) -> None:
        self._command("scancel", "--state=PENDING")

    def cancel(self) -> None:
        """Returns once none is left."""
        started = time.monotonic()
        while re.search(r"(?m)^\d", self._command("squeue", "--me", "--all", "--noheader", "--format=%i")):
            if (waited := time.monotonic() - started) > _PATIENCE_SECONDS:
                raise InputError(f"Slurm has not stopped the jobs named {self.name}: see squeue --name={self.name}")
            self._command("scancel")
            time.sleep(0.5 + waited / 2)


def _status(task: Task) -> int | None:
    """That of its command, once its log says that it has ended."""
    with task.log.open("rb") as log:
        log.seek(max(0, log.seek(0, os.SEEK_END) - 1000))
        ended = re.search(rb"# Ended \(code (\d+)\)", log.read())
    return int(ended[1]) if ended else None


def _by_logs(unfinished: Mapping[int, Task]) -> Iterator[tuple[int, int]]:
    """The tasks that have ended, with their statuses. They start in order, so the later logs need no reading."""
    running = 0
    for index, task in unfinished.items():
        if (status := _status(task)) is not None:
            yield index, status
        elif (running := running + 1) > _LOGS_AHEAD:
            return


def _outcome(task: Task, state: str | None) -> str | None:
    """Nothing while the task is queued or running, and then "" or what went wrong."""
    if state == "COMPLETED" or (status := _status(task)) == 0:
        return ""
    # Slurm forgets a job some minutes after it ends, and a waiting one as it is cancelled.
    return _FAILURES.get(state or "") or ("failed" if status else None if state else _FAILURES["CANCELLED"])


def _follow(tasks: Sequence[Task], jobs: _Jobs, array: str, interruptions: Interruptions) -> None:
    """After a failure, waiting jobs are cancelled, and running ones finish so that a rerun need not repeat them."""
    unfinished, failure = dict(enumerate(tasks)), None
    started = asked = answered = time.monotonic()
    with closing(progress_bar(len(tasks))) as bar:
        while unfinished:
            interruptions.wait(min(0.2 + (time.monotonic() - started) / 50, 15))
            ended, now = dict(_by_logs(unfinished)), time.monotonic()
            unfinished = {index: task for index, task in unfinished.items() if ended.get(index) != 0}
            pause = 1 if any(ended.values()) else min(_FIRST_QUERY_SECONDS + (now - started) / 10, _QUERY_SECONDS)
            if unfinished and now - asked > pause:
                try:
                    asked, states, answered = now, jobs.states(array), now
                except InputError:
                    if (asked := now) - answered > _PATIENCE_SECONDS:
                        raise
                    continue
                for index, task in list(unfinished.items()):
                    if (outcome := _outcome(task, states.get(index))) is not None:
                        del unfinished[index]
                    if outcome:
                        task.add_to_log(f"Slurm job {array}_{index} {outcome}")
                    if outcome and not failure:
                        failure = task.failure(outcome)
                        jobs.cancel_waiting()
            bar.n = len(tasks) - len(unfinished)
            bar.refresh()
    if failure:
        raise failure


def run(tasks: list[Task], options: dict[str, str]) -> None:
    at_once, gpus = count_option(options, "--max-jobs-run", 0), count_option(options, "--gpu", 0)
    threads = max(1, count_option(options, "--num-threads", 1))
    clusters = options.get("--clusters") or options.get("-M") or os.environ.get("SBATCH_CLUSTERS", "")
    jobs, marker = _Jobs(f"isogloss-{secrets.token_hex(6)}", clusters), os.environ.get(MARKER_VARIABLE)
    words = [f"--cpus-per-task={threads}", *([f"--gres=gpu:{gpus}"] if gpus else [])]
    words += [option + "=" * (option.startswith("--") and bool(value)) + value for option, value in options.items()]
    words += ["--parsable", "--export=ALL", "--ntasks=1", "--output=/dev/null", f"--job-name={jobs.name}"]
    interruptions, size, is_queued, refused = Interruptions(), min(_LARGEST_ARRAY, len(tasks)), False, 0
    if marker:
        write_text(marker, f"{jobs.name} {jobs.clusters}")
    try:
        while part := tasks[:size]:
            for task in part:
                task.begin_log()
            span = f"--array=0-{len(part) - 1}{f'%{at_once}' if at_once else ''}"
            try:
                said = _slurm("sbatch", *words, span, script=_script(part), environment=job_environment(threads))
            except InputError as error:
                # Even one may be too many, until the user's other jobs have ended.
                if not _TOO_MANY.search(str(error)) or (refused := refused + (size == 1)) > _MOST_REFUSALS:
                    raise
                interruptions.wait(_QUERY_SECONDS / 6 * (size == 1))
                size = max(1, len(part) // 2)
                continue
            array, _, cluster = said.strip().partition(";")
            is_queued, tasks, refused = True, tasks[len(part) :], 0
            _follow(part, replace(jobs, clusters=clusters and (cluster or clusters)), array, interruptions)
            is_queued = False
    finally:
        if is_queued:
            jobs.cancel()
        if marker:
            Path(marker).unlink()


def main() -> None:
    if len(sys.argv) == 3 and sys.argv[1] == "--cancel":
        _Jobs(*read_text(sys.argv[2]).split()[:2]).cancel()
        Path(sys.argv[2]).unlink(missing_ok=True)
    else:
        run(*parse(sys.argv[1:], USAGE))
