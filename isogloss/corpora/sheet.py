"""Spreadsheets saved as CSV or TSV."""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from isogloss.corpora.entries import Entry, label
from isogloss.errors import InputError
from isogloss.files import read_text

LARGEST_BYTES = 500_000_000
_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 30
_BLANKS = ("", "-", "?", "n/a", "#n/a", "#ref!", "#value!", "#name?", "null")
_OTHER_NAMES = {"file": "path", "speaker_id": "speaker", "sex": "gender", "transcript": "text"}


def _text(path: Path) -> str:
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise InputError(f"{path} is a workbook: save it as CSV (UTF-8), and give that file")
    if path.stat().st_size > LARGEST_BYTES:
        raise InputError(f"{path} is larger than {LARGEST_BYTES // 10**6} MB, which is the limit: keep fewer rows")
    return read_text(path)


def _columns(cells: Sequence[str]) -> list[str]:
    names = [label(cell[:100]) for cell in cells]
    return [name if _OTHER_NAMES.get(name) in names else _OTHER_NAMES.get(name, name) for name in names]


def _find_header(path: Path, text: str, required: Sequence[str]) -> tuple[int, str, list[str]]:
    """The header's line, its delimiter and its columns. A title may stand above it."""
    candidates = [
        (number, delimiter, _columns(next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])))
        for number, line in enumerate(islice(io.StringIO(text), _HEADER_WITHIN))
        for delimiter in _DELIMITERS
    ]
    number, delimiter, columns = max(
        candidates, key=lambda found: len(set(required) & set(found[2])), default=(0, ",", [])
    )
    if missing := [name for name in required if name not in columns]:
        raise InputError(
            f"{path} has no column named {' or '.join(missing)}: its header should name {', '.join(required)}"
        )
    return number, delimiter, columns


def _holds_rows(cell: str, delimiter: str, width: int) -> bool:
    """Whether an open quotation mark has swallowed later rows: lines with enough cells, one of them a file name."""
    later_lines = [line.split(delimiter) for line in cell.split("\n")[1:]]
    return any(
        len(parts) >= width and any(Path(part.strip()).suffix[1:].isalnum() for part in parts) for parts in later_lines
    )


def read_sheet(
    path: Path, required: Sequence[str], optional: Sequence[str] = ()
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row that is not blank, with its line number, as the named columns' cells."""
    text = _text(path)
    above, delimiter, columns = _find_header(path, text, required)
    if twice := [name for name in (*required, *optional) if columns.count(name) > 1]:
        raise InputError(f"{path} has two columns named {twice[0]}: remove or rename one")
    width = max(place for place, name in enumerate(columns) if name) + 1
    # A quotation mark in a tab-separated file is usually just a character, unless whole cells are quoted.
    bare = delimiter == "\t" and re.search(r'(?m)(?:^|\t)"(?!(?:[^"]|"")*" *(?:\t|$))', text)
    lines = islice(io.StringIO(text), above + 1, None)
    reader = csv.reader(
        lines, delimiter=delimiter, skipinitialspace=True, quoting=csv.QUOTE_NONE if bare else csv.QUOTE_MINIMAL
    )
    number = above + 2
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells[len(columns) :]):
                raise InputError(
                    f"{path}, line {number}: it has more cells than the header. "
                    f"Put quotes around a cell that holds '{delimiter}'"
                )
            if any(_holds_rows(cell, delimiter, width) for cell in cells):
                raise InputError(f"{path}, line {number}: a quotation mark is never closed. Close it, or remove it")
            if any(cell.strip() for cell in cells) and _columns(cells) != columns:
                row = dict(zip(columns, cells, strict=False))
                yield number, {name: row.get(name, "").strip() for name in (*required, *optional)}
            number = above + 2 + reader.line_num
    except csv.Error as error:
        raise InputError(f"{path}, line {number}: {error}. Is a quotation mark left open?") from None


def _located(folder: Path, name: str) -> Path:
    """Relative paths start at the sheet. They may have been typed on Windows, or the files named on a Mac."""
    spellings = [
        unicodedata.normalize(form, spelling) for spelling in (name, name.replace("\\", "/")) for form in ("NFC", "NFD")
    ]
    paths = [folder / spelling for spelling in (name, *spellings, os.path.expanduser(name))]
    return next((path for path in paths if os.path.exists(path)), paths[0])


def has_only_gender(path: Path) -> bool:
    columns = _find_header(path, _text(path), ("path", "speaker"))[2]
    return "gender" in columns and "accent" not in columns


def entries(path: Path, by_gender: bool = False) -> Iterator[Entry]:
    required = ("path", "speaker") if by_gender else ("path", "speaker", "accent")
    for number, row in read_sheet(
        path, ("path", "speaker", "gender") if by_gender else required, ("accent", "gender", "fold", "text")
    ):
        if blank := [name for name in required if label(row[name][:100]) in _BLANKS]:
            raise InputError(f"{path}, line {number}: it has no {blank[0]}. Fill it in, or remove the row")
        yield Entry(_located(path.parent, row.pop("path")), **row)
