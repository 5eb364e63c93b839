"""The jobs that steps have queued: which are out of date, and the scripts through which `$cmd` runs those."""

import os
import secrets
import shlex
import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from isogloss.errors import InputError
from isogloss.installation import DEVICE_VARIABLE, LINKS_VARIABLE, RESOURCES
from isogloss.io.files import read_json, to_json, update_text, write_text
from isogloss.io.streams import files_read
from isogloss.io.text_tables import read_pairs
from isogloss.io.tracing import JOURNAL_VARIABLE, LEDGER_VARIABLE, journal_line, set_aside
from isogloss.jobs.code_version import code_version
from isogloss.jobs.records import JOURNAL, RECORD, Records, await_outputs
from isogloss.parallel import THREADS_VARIABLE

FINISHED = "finished.json"


@dataclass
class Job:
    name: str = ""  # its folder among the logs
    command: list[str] = field(default_factory=list)
    round: int = 1  # a job starts once all those of earlier rounds have ended
    on_device: bool = False
    inputs: list[str] = field(default_factory=list)  # besides those that isogloss's programs report themselves
    outputs: list[str] = field(default_factory=list)

    @classmethod
    def parse(cls, words: list[str]) -> "Job":
        """From the words of the shell's `job`."""
        job, end = cls(), words.index("--") if "--" in words else 0
        if end % 2 == 0 or end + 1 == len(words):
            raise InputError(f"write 'job {shlex.join(words)}' as: job [--in FILE] [--out FILE] NAME -- COMMAND...")
        for option, value in zip(words[: end - 1 : 2], words[1:end:2], strict=True):
            if option == "--round" and value.isdecimal():
                job.round = int(value)
            elif option == "--on-device":
                job.on_device = value == "true"
            elif option in ("--in", "--out"):
                (job.inputs if option == "--in" else job.outputs).append(os.path.abspath(value))
            else:
                raise InputError(f"job takes --in, --out, --round and --on-device, and not {option} {value}")
        job.name = "/".join(part for part in words[end - 1].split("/") if part.strip("."))
        job.command = words[end + 1 :]
        return job

    @property
    def executable(self) -> Path | None:
        """If the program is one of isogloss's own."""
        path = RESOURCES / "bin" / self.command[0]
        return path if "/" not in self.command[0] and path.is_file() else None

    def record(self) -> str:
        return to_json(
            {"command": self.command, "inputs": self.inputs, "outputs": self.outputs, "code": code_version()}
        )


def read_queue(path: Path) -> list[Job]:
    """Each job is its number of words and then those words, all ended by NUL."""
    words = iter(os.fsdecode(path.read_bytes() if path.exists() else b"").split("\0")[:-1])
    return [Job.parse([next(words) for _ in range(int(count))]) for count in words]


def _script(job: Job, folder: Path, records: Records, device: str) -> Iterator[str]:
    settings = {
        **dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"),
        DEVICE_VARIABLE: device if job.on_device else "cpu",
        LINKS_VARIABLE: os.environ.get(LINKS_VARIABLE, ""),
        JOURNAL_VARIABLE: str(folder / JOURNAL),
        LEDGER_VARIABLE: str(records.ledger),
    }
    yield "set -e"
    yield shlex.join(["cd", str(Path.cwd())])
    yield shlex.join(["export", *(f"{name}={value}" for name, value in settings.items())])
    yield f"export {THREADS_VARIABLE}=${{{THREADS_VARIABLE}:-1}}"  # only run.py ever grants more
    yield shlex.join(["printf", "# %s\\n", shlex.join(job.command)])
    yield shlex.join([sys.executable, str(job.executable), *job.command[1:]] if job.executable else job.command)
    for output in job.outputs:
        complaint = shlex.quote(f"job: error: it did not write {output}")
        yield f"[ -e {shlex.quote(output)} ] || {{ echo {complaint}; exit 1; }}"
    yield shlex.join(["cp", str(folder / "pending.json"), str(folder / RECORD)])


def _declared_files(job: Job) -> Iterator[str]:
    """An scp file stands for the files that it names too, and a script for itself."""
    indexes = [Path(path) for path in job.inputs if path.endswith(".scp") and os.path.isfile(path)]
    named = {file for index in indexes for line in read_pairs(index).values() for file in files_read(line)}
    if not job.executable and (program := shutil.which(job.command[0])):
        named.add(Path(program))
    yield from (journal_line("in", path) for path in (*map(Path, job.inputs), *named))
    yield from (journal_line("declared", path) for path in job.outputs)


def _enqueue(jobs: Sequence[Job], logs: Path, records: Records, device: str) -> str:
    """Gives each job a script, and a number under `log/pending/WAVE` by which `$cmd JOB=1:N` reaches it.

    Returns the wave. It is a new name each time, or a node could take the last wave's scripts from its NFS cache.
    """
    pending = records.root / "log" / "pending" / secrets.token_hex(4)
    shutil.rmtree(pending.parent, ignore_errors=True)
    pending.mkdir(parents=True)
    (logs / FINISHED).unlink(missing_ok=True)
    for number, job in enumerate(jobs, 1):
        folder = logs / job.name
        (folder / RECORD).unlink(missing_ok=True)
        for output in filter(records.is_users, map(Path, job.outputs)):
            set_aside(output)
        write_text(folder / "pending.json", job.record())
        write_text(folder / JOURNAL, "".join(_declared_files(job)))
        write_text(folder / "job.sh", script := "\n".join(_script(job, folder, records, device)) + "\n")
        write_text(pending / f"job.{number}.sh", script)
        (pending / f"job.{number}.log").symlink_to(folder / "job.log")
    return pending.name


def next_round(jobs: Sequence[Job], logs: Path, root: Path, done: int, device: str) -> tuple[int, int, int, str]:
    """Makes ready the first round after `done` that has work. Returns its number, its jobs, their GPUs and its wave."""
    if len({job.name for job in jobs}) < len(jobs):
        raise InputError("two queued jobs have the same name: give each its own")
    records = Records(root)
    await_outputs(logs / job.name for job in jobs if done and job.round == done)
    records.take_in(logs / job.name for job in jobs)

    def is_stale(job: Job) -> bool:
        record = logs / job.name / RECORD
        return (
            not record.exists()
            or record.read_bytes() != job.record().encode()
            or bool(records.changed_file(record.parent))
        )

    later = sorted((job for job in jobs if job.round > done), key=lambda job: job.round)
    try:
        for number, own in groupby(later, lambda job: job.round):
            if stale := list(filter(is_stale, own)):
                gpus = int(device == "cuda" and any(job.on_device for job in stale))
                return number, len(stale), gpus, _enqueue(stale, logs, records, device)
        return done, 0, 0, ""
    finally:
        records.save()


def finish_stage(jobs: Sequence[Job], logs: Path, root: Path) -> None:
    """Notes what a stage ran and under which settings, so that `--stage` can tell whether it still holds."""
    about = {"root": str(root), "code": code_version(), "settings": read_json(root / "settings.json")}
    update_text(logs / FINISHED, to_json(about | {"jobs": [job.name for job in jobs]}))
