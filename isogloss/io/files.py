"""Text files in and out. Outputs appear whole or not at all."""

import csv
import io
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from isogloss.errors import InputError
from isogloss.io.tracing import make_room, note_input, note_output


@contextmanager
def atomic_output(path: str | Path, guarded: bool = True) -> Iterator[BinaryIO]:
    """A file that takes its name only once it is complete. In a job, a user's file there is first set aside."""
    path = Path(path)
    if path.exists() and not path.is_file():  # such as /dev/null or a named pipe
        with path.open("wb") as stream:
            yield stream
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    # A fixed name, so that the next run reclaims what a killed one left.
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as stream:
            yield stream
        if guarded:
            make_room(path)
        note_output(path, partial)
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def scratch_folder(beside: Path, name: str = ".scratch") -> Iterator[Path]:
    """Its name is fixed, so that the next run reclaims what a killed one left."""
    shutil.rmtree(path := beside / name, ignore_errors=True)
    path.mkdir(parents=True)
    try:
        yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)


def copy_file(source: Path, target: Path) -> None:
    note_input(source)
    with source.open("rb") as original, atomic_output(target) as stream:
        shutil.copyfileobj(original, stream)


def write_text(path: str | Path, text: str, guarded: bool = True) -> None:
    with atomic_output(path, guarded) as stream:
        stream.write(text.encode())


def update_text(path: Path, text: str, guarded: bool = True) -> None:
    """Like `write_text`, but a file that already holds the text keeps its time stamp."""
    if path.is_file() and path.read_bytes() == text.encode():
        note_output(path)
    else:
        write_text(path, text, guarded)


def read_text(path: str | Path) -> str:
    note_input(path)
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text (byte {error.start}): save it as UTF-8") from None
    if "\0" in text:
        raise InputError(f"{path} holds NUL bytes, as UTF-16 and binary files do: save it as UTF-8 text")
    return text


def to_json(value: object) -> str:
    return json.dumps(value, indent=1, ensure_ascii=False) + "\n"


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is damaged: {error}") from None


def spreadsheet_safe(cell: object) -> str:
    """A cell that a spreadsheet shows as text, even if a user's label looks like a formula."""
    if isinstance(cell, str) and len(cell) > 1 and cell[0] in "=+-@":
        return f"'{cell}"
    return str(cell)


def to_tsv(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(spreadsheet_safe, row) for row in rows)
    return text.getvalue()


def read_tsv(path: Path) -> list[dict[str, str]]:
    """The rows of a table that `to_tsv` wrote with a header."""
    return list(csv.DictReader(io.StringIO(read_text(path)), delimiter="\t"))
