"""The records that say whether a job needs to run again.

A job's folder holds its command with a checksum of the code, put there only once it has succeeded, and a checksum of
each file that it read. Outputs need only exist, so a file that a user has replaced is kept, and its readers are redone.
"""

import hashlib
import json
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from isogloss.io.files import to_json, update_text
from isogloss.io.own_files import files_under
from isogloss.io.tracing import BACKUP, ledger_key, stamp
from isogloss.parallel import for_each

RECORD, JOURNAL, FILES = "record.json", "journal", "files.json"
_NFS_SECONDS = 65  # a client keeps a folder's attributes for 60 s by default


def _stored(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes()) if path.exists() else {}


def _entries(journal: Path) -> list[Any]:
    return [json.loads(line) for line in journal.read_text().splitlines() if line.endswith("]")]


def await_outputs(folders: Iterable[Path]) -> None:
    """Over NFS, what a finished job wrote on another machine may take a while to show here."""
    end = time.monotonic() + _NFS_SECONDS

    def wait(path: Path) -> None:
        while not os.path.exists(path) and time.monotonic() < end:
            time.sleep(0.5)
            with suppress(OSError):
                os.listdir(path.parent)  # which makes the client ask the server again

    for folder in (each for each in folders if (each / JOURNAL).exists()):
        wait(folder / RECORD)
        for kind, path, _ in _entries(folder / JOURNAL):
            if kind != "in":
                wait(Path(path))


class Records:
    """Of the jobs under `root/log`."""

    def __init__(self, root: Path) -> None:
        self.root, self.ledger = root, root / "log" / "outputs.json"
        self._cache_file = root / "log" / "checksums.json"
        self._cache, self._written = _stored(self._cache_file), _stored(self.ledger)
        self._checksums: dict[str, str] = {}

    def save(self) -> None:
        update_text(self._cache_file, json.dumps(self._cache))
        update_text(self.ledger, to_json(self._written))

    def _checksum(self, path: str) -> str:
        """A file is read again only if its size or a time stamp has changed."""
        if not (now := stamp(path)) or not os.path.isfile(path):
            return "none"
        if self._cache.get(path, [])[1:] != now:
            try:
                with open(path, "rb") as stream:
                    self._cache[path] = [hashlib.file_digest(stream, "sha256").hexdigest()[:24], *now]
            except OSError:
                return "unreadable"
        return str(self._cache[path][0])

    def checksums(self, paths: Iterable[str]) -> dict[str, str]:
        new = sorted(set(paths) - self._checksums.keys())
        unread = [path for path in new if self._cache.get(path, [])[1:] != stamp(path) and os.path.isfile(path)]
        for_each(self._checksum, unread if len(unread) > 1 else ())  # on threads, which the many others do not repay
        self._checksums.update(zip(new, map(self._checksum, new), strict=True))
        return self._checksums

    def is_users(self, path: Path) -> bool:
        return path.is_file() and self._written.get(ledger_key(path, self.ledger)) != (stamp(path) or [])[:2]

    def take_in(self, folders: Iterable[Path]) -> None:
        """Turns jobs' journals into checksums. The outputs of a job that failed are its own all the same."""
        journals = [folder / JOURNAL for folder in folders if (folder / JOURNAL).exists()]
        for journal in journals:
            entries = _entries(journal)
            outputs = {path: found if kind == "out" else stamp(path) for kind, path, found in entries if kind != "in"}
            self._written |= {ledger_key(path, self.ledger): found[:2] for path, found in outputs.items() if found}
            if journal.with_name(RECORD).exists():
                read = {path: found for _, path, found in reversed(entries) if path not in outputs}
                checksums = self.checksums(read)
                inputs = {path: checksums[path] if stamp(path) == read[path] else "changed" for path in sorted(read)}
                update_text(journal.with_name(FILES), to_json({"inputs": inputs, "outputs": sorted(outputs)}))
        self.save()
        for journal in journals:
            journal.unlink()

    def changed_file(self, folder: Path) -> str | None:
        """The first file that is not as a finished job left it, if there is one."""
        if not (files := _stored(folder / FILES)):
            return str(folder / FILES)
        checksums = self.checksums(files["inputs"])
        changed = (path for path, checksum in files["inputs"].items() if checksums[path] != checksum)
        return next(changed, None) or next((path for path in files["outputs"] if not os.path.exists(path)), None)

    def take_over(self, everything: bool) -> None:
        """Counts as written by jobs either every file that is there, or those of a copy that lost their times."""
        names = [name for name in files_under(self.root) if BACKUP not in name] if everything else list(self._written)
        now = {name: found[:2] for name in names if (found := stamp(self.root / name))}
        if everything or not any(found == self._written[name] for name, found in now.items()):
            self._written |= {
                name: found for name, found in now.items() if everything or found[0] == self._written[name][0]
            }
