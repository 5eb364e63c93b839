"""What every runner does: read its command line, keep each job's log, and notice when to stop."""

import errno
import os
import re
import shutil
import signal
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from isogloss.errors import InputError
from isogloss.parallel import THREADS_VARIABLE

LABEL_VARIABLE = "ISOGLOSS_PROGRESS_LABEL"
RECIPE_VARIABLE = "ISOGLOSS_RECIPE_PID"
# Those of sbatch's options that need no value.
_SWITCHES = {
    "--contiguous", "--exclusive", "--get-user-env", "--hold", "--ignore-pbs", "--nice", "--no-kill", "--no-requeue",
    "--overcommit", "--oversubscribe", "--propagate", "--quiet", "--reboot", "--requeue", "--spread-job",
    "--use-min-nodes", "--verbose", "-H", "-k", "-O", "-Q", "-s", "-v",
}  # fmt: skip
_LAST_WORDS = 300  # characters
_FEWEST_FREE_BYTES = 1 << 22


@dataclass(frozen=True)
class Task:
    log: Path
    command: str

    def begin_log(self) -> None:
        self.log.parent.mkdir(parents=True, exist_ok=True)
        self.log.write_bytes(os.fsencode(f"# {self.command}\n"))

    def add_to_log(self, note: str) -> None:
        with self.log.open("a") as log:
            print(f"# {note}", file=log)

    def failure(self, outcome: str) -> InputError:
        """The job's own message or, if it did not end with one, its last words."""
        said = [line for line in self.log.read_text(errors="replace").splitlines() if not line.startswith("# ")]
        last = next(filter(str.strip, reversed(said)), "")
        cause = last.partition(": error: ")[2] or f"a job {outcome}" + f": {last[-_LAST_WORDS:]}" * bool(last)
        # A full disk may not have taken the job's message either.
        if os.strerror(errno.ENOSPC) not in cause and shutil.disk_usage(self.log.resolve()).free < _FEWEST_FREE_BYTES:
            cause += f"\n{os.strerror(errno.ENOSPC)}, or almost none: free some, and run again"
        return InputError(f"{cause}\nThe job's log is {self.log.resolve()}")


def _requoted(word: str) -> str:
    """Kaldi joins the words for a shell, and puts quotes back around those that have spaces."""
    return word if word and not re.search(r"\s", word) else f"'{word}'" if '"' in word else f'"{word}"'


def parse(words: list[str], usage: str) -> tuple[list[Task], dict[str, str]]:
    """The tasks, and the options."""
    if words in (["--help"], ["-h"]):
        print(usage)
        sys.exit(0)
    options, variable, numbers = {}, "", range(1)
    while len(words) > 2:
        if array := re.fullmatch(r"([A-Za-z_]\w*)=(\d+)(?::(\d+))?", words[0]):
            variable, numbers, words = array[1], range(int(array[2]), int(array[3] or array[2]) + 1), words[1:]
            if not numbers or numbers[0] < 1:
                raise InputError(f"{array[0]} should count upwards, from 1 or more")
        elif attached := re.fullmatch(r"(--[\w-]+)=(.*)|(-[A-Za-z])(.+)", words[0]):
            options[attached[1] or attached[3]], words = attached[2] or attached[4] or "", words[1:]
        elif words[0] in _SWITCHES:
            options[words[0]], words = "", words[1:]
        elif words[0].startswith("-"):
            options[words[0]], words = words[1], words[2:]
        else:
            break
    if len(words) < 2:
        raise InputError(usage)
    if len(numbers) > 1 and variable not in words[0]:
        raise InputError(f"the log's name, {words[0]}, should contain {variable}, so that each job has its own")

    def filled(text: str, number: int) -> str:
        return text.replace(variable, str(number)) if variable else text

    command = " ".join(map(_requoted, words[1:]))
    return [Task(Path(filled(words[0], number)), filled(command, number)) for number in numbers], options


def count_option(options: dict[str, str], name: str, default: int) -> int:
    if not (text := options.pop(name, str(default))).isdecimal():
        raise InputError(f"{name} should be a whole number, not {text}")
    return int(text)


def job_environment(threads: int) -> dict[str, str]:
    return os.environ | {THREADS_VARIABLE: str(max(1, threads)), "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


class Interruptions:
    """Signals are only noted. An exception from a handler could land inside subprocess, and lose a job."""

    def __init__(self) -> None:
        self._signals: list[int] = []
        self._parent, self._recipe = os.getppid(), int(os.environ.pop(RECIPE_VARIABLE, 0))
        for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(ending) != signal.SIG_IGN:  # as under nohup
                signal.signal(ending, lambda number, _: self._signals.append(number))

    def _orphaned(self) -> bool:
        """The recipe may have been killed before this runner could note its parent."""
        try:
            os.kill(self._recipe, 0)
        except OSError as error:
            return isinstance(error, ProcessLookupError)
        return os.getppid() != self._parent

    def wait(self, seconds: float) -> None:
        """Raises `KeyboardInterrupt` after a signal, or if the recipe that started this runner has been killed."""
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            time.sleep(min(left, 0.1))
            if self._signals or (self._recipe and self._orphaned()):
                raise KeyboardInterrupt


class _NoBar:
    n = 0

    def refresh(self) -> None: ...

    def close(self) -> None: ...


def progress_bar(total: int) -> Any:
    if not sys.stderr.isatty():
        return _NoBar()
    from tqdm import tqdm

    return tqdm(total=total, desc=os.environ.get(LABEL_VARIABLE), unit="job", leave=False)
