"""Within a job, a journal of the files that are read and written. It tells later whether the job is out of date.

Every reader and writer in this package reports here, so no list of a job's inputs has to be kept by hand.
"""

import json
import logging
import os
import re
from functools import cache
from itertools import count
from pathlib import Path

log = logging.getLogger(__name__)

JOURNAL_VARIABLE, LEDGER_VARIABLE = "ISOGLOSS_JOURNAL", "ISOGLOSS_LEDGER"
BACKUP = ".backup"
_SCRATCH = re.compile(r"/\.(kaldi|scratch|[^/]*\.partial)/")

Stamp = list[int] | None

_noted: set[tuple[str, str]] = set()


def stamp(path: str | Path) -> Stamp:
    """The size and the two times, or None if there is no such file. Only the last changes when a file is moved."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def journal_line(kind: str, path: str | Path, stamped: str | Path | None = None) -> str:
    return json.dumps([kind, os.path.abspath(path), stamp(stamped or path)]) + "\n"


def _note(kind: str, path: str | Path, stamped: str | Path | None = None) -> None:
    if (journal := os.environ.get(JOURNAL_VARIABLE)) and not _SCRATCH.search(os.path.abspath(path)):
        with open(journal, "a") as stream:
            stream.write(journal_line(kind, path, stamped))


def note_input(path: str | Path) -> None:
    """A file that is looked for counts too, since its arrival would change the result."""
    if (key := ("in", str(path))) not in _noted:
        _noted.add(key)
        _note("in", path)


def note_output(path: Path, written: Path | None = None) -> None:
    """`written` is the file that is about to take its name."""
    _noted.add(("out", str(path)))
    _note("out", path, written)


def is_there(path: Path) -> bool:
    note_input(path)
    return path.exists()


def backup_of(path: Path) -> Path:
    """A free name in the folder where Kaldi's scripts keep such files too."""
    places = (path.parent / BACKUP / (f"{path.name}.{number}" if number else path.name) for number in count())
    return next(place for place in places if not os.path.lexists(place))


def set_aside(path: Path) -> None:
    (place := backup_of(path)).parent.mkdir(exist_ok=True)
    path.rename(place)
    log.warning("%s is made anew, and yours is now %s", path, place)


def ledger_key(path: str | Path, ledger: Path) -> str:
    """The ledger is `log/outputs.json`. It has the size and time of each file as a job left it."""
    return os.path.relpath(os.path.realpath(path), os.path.realpath(ledger.parent.parent))


@cache
def _ledger(path: Path) -> dict[str, list[int]]:
    return json.loads(path.read_bytes()) if path.exists() else {}


def make_room(path: Path) -> None:
    """Sets aside a file that a job is about to replace, unless a job wrote it."""
    ledger, found = os.environ.get(LEDGER_VARIABLE), stamp(path)
    if not ledger or not found or ("out", str(path)) in _noted or _SCRATCH.search(str(path)):
        return
    if _ledger(Path(ledger)).get(ledger_key(path, Path(ledger))) != found[:2]:
        set_aside(path)
