"""Finding Kaldi's binaries, running them, and checking what they wrote."""

import logging
import os
import shlex
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from isogloss.arrays import Array
from isogloss.errors import InputError, some_of
from isogloss.io.files import scratch_folder
from isogloss.io.tables import open_table, write_archive
from isogloss.io.tracing import note_input

log = logging.getLogger(__name__)

# One binary from each folder of a Kaldi build that a stage uses.
_NEEDED = {
    1: ("compute-mfcc-feats", "compute-vad"),
    2: ("gmm-gselect",),
    3: ("gmm-global-get-post", "ivector-extract"),
    4: ("ivector-compute-lda",),
}


def find(name: str) -> str:
    """Under `KALDI_ROOT`, as a source build or as an installed package, or else on the PATH."""
    root = os.environ.get("KALDI_ROOT")
    folders = [*sorted(Path(root).glob("src/*bin")), Path(root, "bin")] if root else []
    if path := shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ.get("PATH", "")])):
        note_input(path)
        return os.path.abspath(path)
    raise InputError(
        f"--kaldi-stages needs Kaldi's {name}, which is neither on the PATH nor under KALDI_ROOT. "
        "Set one of them, or install conda-forge's package kaldi"
    )


def require_stages(stages: Iterable[int]) -> None:
    for stage in stages:
        for name in _NEEDED[stage]:
            find(name)


def fills_in(what: str) -> None:
    log.info("Kaldi has no counterpart of %s: isogloss fills in", what)


class Workspace:
    """A folder that Kaldi runs in, so that no path of the user's is ever part of a specifier."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def run(self, name: str, *words: object) -> None:
        arguments = list(map(str, words))
        log.info("Kaldi: %s", shlex.join([name, *arguments]))
        done = subprocess.run(
            [find(name), "--print-args=false", *arguments],
            cwd=self.path,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        said = [line for line in done.stderr.splitlines() if line.strip()]
        for line in said if done.returncode else said[-1:]:
            log.info("  %s", line)
        if done.returncode:
            cause = next((line for line in said if line.startswith(("ERROR", "ASSERT"))), "".join(said[-1:]))
            raise InputError(f"Kaldi's {name} ended with status {done.returncode}: {cause}")

    def write(self, name: str, entries: Iterable[tuple[str, Array]]) -> str:
        with write_archive(self.path / name) as write:
            for key, values in entries:
                write(key, values)
        return f"ark:{name}"

    def output(self, name: str, *words: object, keys: Sequence[str]) -> Iterator[Array]:
        """Runs a binary whose last argument is a table to write, and gives each key's value in turn.

        Kaldi's programs leave out what they cannot do and still exit 0, so a missing key is an error here.
        """
        stem = f"output{len(list(self.path.glob('output*.scp')))}"
        self.run(name, *words, f"ark,scp:{stem}.ark,{stem}.scp")
        self.last = f"ark:{stem}.ark"
        table = open_table(f"scp:{self.path / stem}.scp", folder=self.path)
        if missing := [key for key in keys if key not in table]:
            raise InputError(f"Kaldi's {name} exited 0, but wrote nothing for {some_of(missing)}")
        return (table[key] for key in keys)


@contextmanager
def workspace(beside: Path) -> Iterator[Workspace]:
    with scratch_folder(beside, ".kaldi") as path:
        yield Workspace(path)
