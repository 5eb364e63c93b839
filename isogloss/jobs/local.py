"""Running jobs on this machine."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from isogloss.errors import InputError
from isogloss.jobs.tasks import Interruptions, Task, count_option, job_environment, parse, progress_bar
from isogloss.parallel import core_count

USAGE = "usage: run.py [--max-jobs-run N] [--num-threads N] [--mem SIZE] [JOB=1:N] LOG command ..."


@contextmanager
def _process_group() -> Iterator[int]:
    """A group that dies with this process, even by SIGKILL: its leader waits for a pipe from here to close."""
    script = "read -r; kill -KILL 0"
    with subprocess.Popen(["bash", "-c", script], stdin=subprocess.PIPE, process_group=0, close_fds=False) as leader:
        yield leader.pid


def _start(task: Task, threads: int, group: int) -> subprocess.Popen[bytes]:
    task.begin_log()
    task.add_to_log(f"Started at {time.ctime()}")
    with task.log.open("a") as log:
        return subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", task.command],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=job_environment(threads),
            process_group=group,
            close_fds=False,  # so a job holds the experiment's lock for as long as it could write
        )


def run(tasks: list[Task], at_once: int, threads: int) -> None:
    """Stops starting jobs after one fails. Those already running finish, so that a rerun need not repeat them."""
    interruptions, waiting = Interruptions(), tasks[::-1]
    running: dict[subprocess.Popen[bytes], tuple[Task, float]] = {}
    failures: list[InputError] = []
    with _process_group() as group, closing(progress_bar(len(tasks))) as bar:
        while running or (waiting and not failures):
            while waiting and not failures and len(running) < at_once:
                task = waiting.pop()
                running[_start(task, threads, group)] = task, time.monotonic()
            interruptions.wait(0.01)
            for process in [process for process in running if process.poll() is not None]:
                (task, started), status = running.pop(process), process.returncode
                task.add_to_log(f"Ended (code {status}) at {time.ctime()}, after {time.monotonic() - started:.1f} s")
                if status:
                    killed = ", as happens when memory runs out" if status in (137, -9) else ""
                    failures.append(task.failure(f"ended with status {status}{killed}"))
                bar.n += 1
                bar.refresh()
    if failures:
        raise failures[0]


def main() -> None:
    """Options that only a cluster can honour, such as `--mem`, are accepted, as they are by run.pl."""
    tasks, options = parse(sys.argv[1:], USAGE)
    cores = max(1, count_option(options, "--max-jobs-run", core_count()))
    run(tasks, cores, count_option(options, "--num-threads", min(cores, core_count()) // len(tasks)))
