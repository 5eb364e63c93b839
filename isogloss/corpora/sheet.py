"""Spreadsheets, as CSV, TSV or a workbook."""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path

from isogloss.corpora import annotations, turns, workbook
from isogloss.corpora.entries import MOST_UTTERANCES, Entry, check_size, label, word
from isogloss.errors import InputError, some_of
from isogloss.io.files import read_text

SUFFIXES = (".csv", ".tsv", *workbook.SUFFIXES)
LARGEST_BYTES = 500_000_000
_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 30
_SHORTEST_TURN = 1.0  # seconds
_BLANKS = (
    "", "-", "?", "na", "n/a", "n.a.", "nan", "<na>", "none", "null", "#n/a", "#ref!", "#value!", "#name?",
)  # fmt: skip
# Of a column's names, the first that a sheet has is taken.
_OTHER_NAMES = {
    "path": "file filename file_name filepath file_path audio audio_path audio_file wav wav_path recording",
    "speaker": "speaker_id speakerid spk spk_id client_id participant participant_id",
    "accent": "accents dialect variety label class",
    "gender": "sex",
    "fold": "split partition",
    "text": "transcript transcription sentence",
    "start": "start_time starttime begin onset tmin",
    "annotation": "textgrid eaf elan rttm",
    "end": "end_time endtime stop tmax",
}
_TURNS = ("start", "end", "channel", "annotation", "tier")
_COLUMNS = ("path", "speaker", "accent", "gender", "fold", "corpus", "text", *_TURNS, "duration")


@dataclass(frozen=True)
class _Header:
    text: str  # of the whole sheet
    line: int  # from 0
    delimiter: str
    cells: list[str]  # as they are written
    columns: list[str]


def _texts(path: Path) -> dict[str, str]:
    if path.suffix.lower() == ".numbers":
        raise InputError(f"{path} is in Numbers' own format: export it as CSV or Excel, and give that file")
    if path.stat().st_size > LARGEST_BYTES:
        raise InputError(f"{path} is larger than {LARGEST_BYTES // 10**6} MB, which is the limit: keep fewer rows")
    return dict(workbook.worksheets(path)) if path.suffix.lower() in workbook.SUFFIXES else {"": read_text(path)}


def column_name(cell: str) -> str:
    return re.sub(r"_?[(\[](s|sec|seconds)[)\]]$", "", label(cell[:100]).replace("-", "_"))


def _columns(cells: Sequence[str], wanted: Sequence[str]) -> list[str]:
    names = list(map(column_name, cells))
    for column in (column for column in wanted if column not in names):
        if other := next(
            (name for name in _OTHER_NAMES.get(column, "").split() if name in names and name not in wanted), None
        ):
            names = [column if name == other else name for name in names]
    return names


def _header_of(text: str, wanted: Sequence[str]) -> _Header:
    """A title may stand above it."""
    candidates = (
        _Header(text, number, delimiter, cells, _columns(cells, wanted))
        for number, line in enumerate(islice(io.StringIO(text[:1_000_000]), _HEADER_WITHIN))
        for delimiter in _DELIMITERS
        for cells in [next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])]
    )
    return max(candidates, key=lambda each: len(set(wanted) & set(each.columns)), default=_Header(text, 0, ",", [], []))


def _find_header(path: Path, required: Sequence[str], optional: Sequence[str]) -> _Header:
    headers = {name: _header_of(text, (*required, *optional)) for name, text in _texts(path).items()}
    lacking = {name: [column for column in required if column not in each.columns] for name, each in headers.items()}
    if len(whole := [name for name in headers if not lacking[name]]) > 1:
        raise InputError(f"{path} lists recordings in both of its sheets {whole[0]} and {whole[1]}: put them in one")
    if not whole:
        missing = min(lacking.values(), key=len, default=required)
        raise InputError(
            f"{path} has no column named {' or '.join(missing)}: its header should name {', '.join(required)}"
        )
    return headers[whole[0]]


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
    header = _find_header(path, required, optional)
    text, above, delimiter, columns = header.text, header.line, header.delimiter, header.columns
    written = [cell.strip().lower() for cell in header.cells]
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
            if any(cell.strip() for cell in cells) and [cell.strip().lower() for cell in cells] != written:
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
    others = dict.fromkeys((name, *spellings, os.path.expanduser(name)))
    return folder / next((each for each in others if len(others) == 1 or os.path.exists(folder / each)), name)


def _wanted(task: str) -> list[str]:
    return [task if column == "accent" and task not in _COLUMNS else column for column in _COLUMNS]


def columns_taken(path: Path, task: str = "accent") -> dict[str, str]:
    """Each column that a corpus can have and the sheet has, with its name in the sheet."""
    header = _find_header(path, ("path",), wanted := _wanted(task))
    taken = {column: cell.strip() for column, cell in zip(header.columns, header.cells, strict=True)}
    is_used = {"duration": "start" in taken and "end" not in taken}
    return {column: taken[column] for column in wanted if column in taken and is_used.get(column, True)}


def lists_turns(path: Path) -> bool:
    try:
        return bool(columns_taken(path).keys() & set(_TURNS))
    except InputError:  # then it is some other sheet, which happens to lie beside the audio
        return False


def _timed(units: Sequence[annotations.Interval]) -> str:
    return " ".join(f"{each.start:.3f} {each.end:.3f} {word(each.text[:100]) or '_'}" for each in units)


def _turns(entry: Entry, found: Sequence[annotations.Annotation], tier: str, is_labelled: bool) -> Iterator[Entry]:
    """Those of the row's tier or, with none, of the one that has its speaker's name, or of the only one."""
    audio = found[0].audio() if entry.path.suffix.lower() in annotations.SUFFIXES else entry.path
    everyone = [(each, speaker) for each in annotations.annotations_of(audio, found) for speaker in each.speakers()]
    wanted = tier or entry.speaker * (len(everyone) > 1)
    chosen = [(each, speaker) for each, speaker in everyone if not wanted or label(speaker.name) == label(wanted)]
    if not chosen and not tier:
        names = some_of([speaker.name for _, speaker in everyone])
        raise InputError(f"{found[0].path} has several speakers ({names}): name this row's in a column called tier")
    for annotation, speaker in chosen or [(everyone[0][0], each) for each in everyone[0][0].speakers(tier)]:
        annotation.require_within(audio, [speaker])
        for turn in speaker.turns():
            # A sound as short as "mm" can be classified with the speaker's others, but is too little to learn from.
            is_inside = entry.start <= turn.start and not 0 <= entry.end < turn.end
            if is_inside and turn.end - turn.start >= _SHORTEST_TURN * is_labelled:
                yield replace(
                    entry,
                    path=audio,
                    speaker=entry.speaker or f"{audio.stem}#{speaker.name}",
                    start=turn.start,
                    end=turn.end,
                    channel=annotation.channel if entry.channel is None else entry.channel,
                    text=turn.text,
                    words=_timed(speaker.within(annotations.WORDS, turn)),
                    phones=_timed(speaker.within(annotations.PHONES, turn)),
                )


def entries(path: Path, task: str = "") -> Iterator[Entry]:
    """The column `task` is each entry's class. With none, only the paths are needed."""
    rows, required = [], list(dict.fromkeys(("path", "speaker", task))) if task else ["path"]
    for number, row in read_sheet(
        path, required, [column for column in _wanted(task or "accent") if column not in required]
    ):
        rows.append((number, row))
        if len(rows) % (MOST_UTTERANCES + 1) == 0:  # rows may be repeated
            check_size(len({tuple(row.values()) for _, row in rows}))
    try:
        channels = turns.channel_numbers({row["channel"] for _, row in rows})
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    read = lru_cache(8)(annotations.read_annotations)  # rows of one recording usually lie together
    for number, row in rows:
        blanks = {name for name, cell in row.items() if name != "text" and cell[:100].lower() in _BLANKS}
        cells = row | dict.fromkeys(blanks, "")
        try:
            if blank := [name for name in required if name != "gender" and not label(cells[name][:100])]:
                written = f", since '{row[blank[0]]}' is read as a missing value" * bool(row[blank[0]])
                raise InputError(f"it has no {blank[0]}{written}. Fill it in, or remove the row")
            start, end = turns.span(cells["start"], cells["end"], cells["duration"])
        except InputError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
        named = {name: cells[name] for name in ("speaker", "gender", "fold", "text")}
        named |= {"accent": cells.get(task, ""), "corpus": cells["corpus"] * (task != "corpus")}
        entry = Entry(
            _located(path.parent, row["path"]), **named, start=start, end=end, channel=channels[row["channel"]]
        )
        try:
            annotation = cells["annotation"] and _located(path.parent, cells["annotation"])
            is_annotation = entry.path.suffix.lower() in annotations.SUFFIXES
            if cells["tier"] and not annotation and not is_annotation and "annotation" in columns_taken(path):
                raise InputError("it has a tier, and no annotation")
            if annotation or is_annotation:
                yield from _turns(entry, read(annotation or entry.path), cells["tier"], is_labelled=bool(task))
            else:
                yield entry
        except InputError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
