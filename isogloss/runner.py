"""Running jobs on this machine, under Kaldi's `$cmd` contract: `[options] [JOB=1:N] LOG command ...`."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from isogloss.errors import InputError
from isogloss.parallel import THREADS_VARIABLE, core_count

USAGE = "usage: run.py [--max-jobs-run N] [--num-threads N] [--mem SIZE] [JOB=1:N] LOG command ..."
LABEL_VARIABLE = "ISOGLOSS_PROGRESS_LABEL"


@dataclass(frozen=True)
class Task:
    log: Path
    command: str


def _requoted(word: str) -> str:
    """Kaldi joins the words for a shell, and puts quotes back around those that have spaces."""
    return word if word and not re.search(r"\s", word) else f"'{word}'" if '"' in word else f'"{word}"'


def parse(words: list[str]) -> tuple[list[Task], dict[str, str]]:
    """The tasks, and the options. Options that only a cluster can honour, such as `--mem`, are accepted."""
    options, variable, numbers = {}, "", range(1)
    while len(words) > 2:
        if array := re.fullmatch(r"([A-Za-z_]\w*)=(\d+)(?::(\d+))?", words[0]):
            variable, numbers, words = array[1], range(int(array[2]), int(array[3] or array[2]) + 1), words[1:]
            if not numbers or numbers[0] < 1:
                raise InputError(f"{array[0]} should count upwards, from 1 or more")
        elif words[0].startswith("-"):
            options[words[0]], words = words[1], words[2:]
        else:
            break
    if len(words) < 2:
        raise InputError(USAGE)
    if len(numbers) > 1 and variable not in words[0]:
        raise InputError(f"the log's name, {words[0]}, should contain {variable}, so that each job has its own")

    def filled(text: str, number: int) -> str:
        return text.replace(variable, str(number)) if variable else text

    command = " ".join(map(_requoted, words[1:]))
    return [Task(Path(filled(words[0], number)), filled(command, number)) for number in numbers], options


def _start(task: Task, threads: int) -> subprocess.Popen[bytes]:
    task.log.parent.mkdir(parents=True, exist_ok=True)
    with task.log.open("w") as log:
        print(f"# {task.command}\n# Started at {time.ctime()}", file=log, flush=True)
        environment = os.environ | {THREADS_VARIABLE: str(threads), "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        return subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", task.command],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=environment,
        )


def _descendants(pids: set[int]) -> set[int]:
    listing = subprocess.run(["ps", "-A", "-o", "pid=,ppid="], capture_output=True, text=True, check=False).stdout
    pairs = [tuple(map(int, line.split())) for line in listing.splitlines()]
    while children := {pid for pid, parent in pairs if parent in pids} - pids:
        pids = pids | children
    return pids


def _stop(processes: list[subprocess.Popen[bytes]]) -> None:
    """Jobs share the caller's process group, so that killing it kills them. Here each child has to be found."""
    pids = {process.pid for process in processes}
    with suppress(OSError):
        pids = _descendants(pids) if pids else pids
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    for process in processes:
        process.wait()


def _failure(task: Task, status: int) -> InputError:
    said = [line for line in task.log.read_text(errors="replace").splitlines() if not line.startswith("# ")]
    cause = said[-1].partition(": error: ")[2] if said else ""
    killed = ", as happens when memory runs out" if status in (137, -9) else ""
    return InputError(f"{cause or f'a job ended with status {status}{killed}'}\nThe job's log is {task.log.resolve()}")


def run(tasks: list[Task], at_once: int, threads: int) -> None:
    """Stops starting jobs after one fails. Those already running finish, so that a rerun need not repeat them."""
    # Only noted here. An exception from a handler could land inside subprocess, and lose a job or hang on its lock.
    signals: list[int] = []
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) != signal.SIG_IGN:  # as under nohup
            signal.signal(ending, lambda number, _: signals.append(number))
    waiting = tasks[::-1]
    running: dict[subprocess.Popen[bytes], tuple[Task, float]] = {}
    failures: list[InputError] = []
    with tqdm(
        total=len(tasks),
        desc=os.environ.get(LABEL_VARIABLE),
        unit="job",
        leave=False,
        delay=1,
        miniters=0,
        disable=None,
    ) as bar:
        try:
            while running or (waiting and not failures):
                while waiting and not failures and len(running) < at_once:
                    task = waiting.pop()
                    running[_start(task, threads)] = task, time.monotonic()
                time.sleep(0.01)
                if signals:
                    raise KeyboardInterrupt
                ended = [process for process in running if process.poll() is not None]
                for process in ended:
                    task, started = running.pop(process)
                    with task.log.open("a") as log:
                        print(
                            f"# Ended (code {process.returncode}) at {time.ctime()}, "
                            f"after {time.monotonic() - started:.1f} s",
                            file=log,
                        )
                    if process.returncode:
                        failures.append(_failure(task, process.returncode))
                bar.update(len(ended))
        finally:
            _stop(list(running))
    if failures:
        raise failures[0]


def main() -> None:
    if sys.argv[1:] in (["--help"], ["-h"]):
        print(USAGE)
        return
    tasks, options = parse(sys.argv[1:])
    try:
        cores = max(1, int(options.get("--max-jobs-run", core_count())))
        threads = max(1, int(options.get("--num-threads", min(cores, core_count()) // len(tasks))))
    except ValueError:
        raise InputError(USAGE) from None
    run(tasks, cores, threads)
