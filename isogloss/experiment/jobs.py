"""Jobs, and the records that say whether one needs to run again.

A job's record holds its command and checksums of its code and of each input. It is put in place only when the job has
succeeded. Outputs need only exist, so a file that a user has replaced is kept, and what reads it is redone.
"""

import hashlib
import shlex
import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from isogloss.devices import DEVICE_VARIABLE
from isogloss.experiment.code_version import code_version
from isogloss.experiment.layout import Layout
from isogloss.experiment.outputs import Outputs
from isogloss.files import read_json, to_json, update_text, write_text
from isogloss.installation import RESOURCES
from isogloss.kaldi.streams import files_read
from isogloss.kaldi.text_tables import read_pairs
from isogloss.parallel import THREADS_VARIABLE, ordered_map
from isogloss.swap.binaries import binaries_found


@dataclass(frozen=True)
class Job:
    name: str  # its folder under the stage's logs
    command: Sequence[object]  # an executable in bin/, and its words
    inputs: Sequence[Path]  # an scp file stands for the files that it names too
    outputs: Sequence[Path]
    cost: float = 0.0  # costlier jobs start first, so that no core idles at the end
    on_device: bool = False  # whether --device applies to it


Waves = Iterator[list[Job]]


def option_words(**values: object) -> list[str]:
    def text(value: object) -> str:
        return (
            ",".join(value)
            if isinstance(value, list)
            else str(value).lower()
            if isinstance(value, bool)
            else str(value)
        )

    return [f"--{name.replace('_', '-')}={text(value)}" for name, value in values.items()]


class Records:
    """The records of one stage's jobs."""

    def __init__(self, layout: Layout, stage: int) -> None:
        self._layout = layout
        self._directory = layout.logs(stage)
        self._cache_file = self._directory / "checksums.json"
        self._own: dict[str, list] = read_json(self._cache_file) if self._cache_file.exists() else {}
        self._earlier: dict[str, list] = {}
        for path in filter(Path.exists, (layout.logs(earlier) / self._cache_file.name for earlier in range(stage))):
            self._earlier.update(read_json(path))
        self._fingerprints: dict[Path, str] = {}
        self._outputs = Outputs(layout)

    def _checksum(self, path: Path) -> str:
        """A file is read again only if its size or a time stamp has changed."""
        try:
            status = path.stat()
            stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
            for cache in (self._own, self._earlier):
                if cache.get(str(path), [])[1:] == stamp:
                    return str(cache[str(path)][0])
            with path.open("rb") as stream:
                checksum = hashlib.file_digest(stream, "sha256").hexdigest()[:24]
        except OSError:
            return "unreadable"
        self._own[str(path)] = [checksum, *stamp]
        return checksum

    def _fingerprint(self, path: Path) -> str:
        named = {file for line in read_pairs(path).values() for file in files_read(line)} if _is_index(path) else set()
        return hashlib.sha256(" ".join(map(self._checksum, [path, *sorted(named)])).encode()).hexdigest()[:24]

    def _record(self, job: Job) -> str:
        inputs = {str(path): self._fingerprints[path] for path in _inputs(job)}
        return to_json({"command": [str(word) for word in job.command], "inputs": inputs, "code": code_version()})

    def stale(self, jobs: Sequence[Job], any_code: bool = False) -> list[Job]:
        paths = list({path for job in jobs for path in _inputs(job)} - self._fingerprints.keys())
        self._fingerprints.update(zip(paths, ordered_map(self._fingerprint, paths), strict=True))

        def compared(record: bytes) -> bytes:
            return record.rpartition(b'"code"')[0] if any_code else record

        def is_done(job: Job) -> bool:
            record = self._directory / job.name / "record.json"
            is_same = record.exists() and compared(record.read_bytes()) == compared(self._record(job).encode())
            return is_same and all(map(Path.exists, job.outputs))

        self.note_outputs(jobs)
        return [job for job in jobs if not is_done(job)]

    def note_outputs(self, jobs: Sequence[Job]) -> None:
        for job in jobs:
            if (record := self._directory / job.name / "record.json").exists():
                self._outputs.finished(filter(Path.exists, job.outputs), record)

    def forget(self) -> None:
        for record in self._directory.rglob("record.json"):
            record.unlink()

    def save_checksums(self) -> None:
        self._outputs.save()
        update_text(self._cache_file, to_json(dict(sorted(self._own.items()))))

    def enqueue(self, jobs: Sequence[Job], device: str) -> None:
        """Gives each job a script, and a number under `log/pending` by which `$cmd JOB=1:N` reaches it."""
        self._outputs.make_room(path for job in jobs for path in job.outputs)
        self.save_checksums()
        queue = self._layout.root / "log" / "pending"
        shutil.rmtree(queue, ignore_errors=True)
        queue.mkdir(parents=True)
        for number, job in enumerate(sorted(jobs, key=lambda job: -job.cost), 1):
            folder = self._directory / job.name
            (folder / "record.json").unlink(missing_ok=True)
            write_text(folder / "pending.json", self._record(job))
            write_text(folder / "job.sh", "\n".join(_script(job, folder, device)) + "\n")
            for kind in ("sh", "log"):
                (queue / f"job.{number}.{kind}").symlink_to(folder / f"job.{kind}")


def _inputs(job: Job) -> list[Path]:
    """With Kaldi's binaries, if it runs them."""
    return [*job.inputs, *(binaries_found() if "--kaldi=true" in job.command else ())]


def _is_index(path: Path) -> bool:
    return path.suffix == ".scp" and path.is_file()


def _script(job: Job, folder: Path, device: str) -> Iterator[str]:
    program, *words = map(str, job.command)
    yield "set -e"
    yield shlex.join(["cd", str(Path.cwd())])
    yield "export OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 MKL_NUM_THREADS=1 VECLIB_MAXIMUM_THREADS=1"
    yield f"export {THREADS_VARIABLE}=${{{THREADS_VARIABLE}:-1}}"  # only run.py ever grants more
    yield f"export {DEVICE_VARIABLE}={shlex.quote(device if job.on_device else 'cpu')}"
    yield shlex.join([sys.executable, str(RESOURCES / "bin" / program), *words])
    yield shlex.join(["mv", str(folder / "pending.json"), str(folder / "record.json")])
