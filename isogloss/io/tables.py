"""Kaldi tables: read and write specifiers, archives and scp files."""

import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from isogloss.arrays import Array
from isogloss.errors import InputError, some_of
from isogloss.io.objects import BINARY, ObjectReader, ObjectWriter, read_token
from isogloss.io.streams import is_pipe, open_input, open_output, split_offset
from isogloss.io.text_tables import parse_pairs

log = logging.getLogger(__name__)

_READ_FLAGS = {"b", "t", "bg", "o", "no", "s", "ns", "cs", "ncs", "p", "np"}
_WRITE_FLAGS = {"b", "t", "f", "nf", "p"}
_RANGE = re.compile(r"(.+)\[(?:(\d+):(\d+)|:)?(?:,(?:(\d+):(\d+)|:))?\]")

Write = Callable[[str, Any], None]
# How a table's values are stored. They are arrays, unless another pair of these is given.
Encode = Callable[[ObjectWriter, Any], None]
Decode = Callable[[ObjectReader], Any]
COMPRESSED: Encode = partial(ObjectWriter.array, compress=True)


@dataclass(frozen=True)
class ReadSpecifier:
    is_scp: bool
    name: str
    permissive: bool

    @classmethod
    def parse(cls, text: str) -> "ReadSpecifier":
        prefix, _, name = text.partition(":")
        flags = set(prefix.split(","))
        if not name or flags - _READ_FLAGS not in ({"ark"}, {"scp"}):
            raise InputError(f"'{text}' is not a read specifier: write ark:FILE or scp:FILE")
        return cls("scp" in flags, name, "p" in flags)

    def lines(self, allow_empty: bool = False) -> dict[str, str]:
        with open_input(self.name) as stream:
            content = stream.read()
        if BINARY in content:
            raise InputError(f"{self.name} seems to be an archive: read it with ark:, not scp:")
        return parse_pairs(content.decode("utf-8-sig", errors="surrogateescape"), self.name, allow_empty)


def read_entry(key: str, location: str, decode: Decode = ObjectReader.array) -> Any:
    """The array at an scp location: `file`, `file:offset` or `command |`, then an optional `[rows,columns]`."""
    cut = _RANGE.fullmatch(location)
    name = cut[1] if cut else location
    try:
        with open_input(name, is_entry=True) as stream:
            if not is_pipe(name) and split_offset(name)[1] is None and stream.peek(1).startswith(f"{key} ".encode()):
                raise InputError("it seems to be an archive, so the scp line needs an offset (file.ark:123)")
            array = decode(ObjectReader(stream))
    except (InputError, OSError, ValueError) as error:  # the last is for a NUL in the name
        raise InputError(f"cannot read {key} from {name}: {error}") from None
    if not cut:
        return array
    if not isinstance(array, np.ndarray):
        raise InputError(f"{key}: only a matrix or a vector can take the range in {location}")
    for axis, (first, last) in enumerate([cut.group(2, 3), cut.group(4, 5)]):
        if first is not None:
            # Kaldi lets a row range overshoot by three frames, which rounding in segment times causes.
            if axis >= array.ndim or not int(first) <= int(last) < array.shape[axis] + 3 * (axis == 0):
                raise InputError(f"{key}: the range in {location} does not fit an array of shape {array.shape}")
            array = array[(slice(None),) * axis + (slice(int(first), int(last) + 1),)]
    return array


def _read_archive(name: str, decode: Decode) -> Iterator[tuple[str, Any]]:
    key = ""
    try:
        with open_input(name) as stream:
            while token := read_token(stream):
                if not key and (token.startswith((BINARY, b"<")) or token == b"["):
                    raise InputError("it has no keys, so it seems to be a single matrix or a model: drop the 'ark:'")
                is_first, key = not key, token.decode(errors="replace")
                if is_first and re.match(rb"[^\0\[\n]+:\d+\s", stream.peek(1)[:1024]):
                    raise InputError("it seems to be an scp file: read it with scp:, not ark:")
                yield key, decode(ObjectReader(stream))
    except InputError as error:
        place = f"{name} at key {key[:80]!r}" if key else name
        raise InputError(f"cannot read {place}: {error}") from None


def read_table(specifier: str, decode: Decode = ObjectReader.array) -> Iterator[tuple[str, Any]]:
    """Every key and array of a table, in order."""
    table = ReadSpecifier.parse(specifier)

    @contextmanager
    def tolerated() -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if not table.permissive:
                raise
            log.warning("%s; skipped, as the p flag asks", error)

    if table.is_scp:
        for key, location in table.lines().items():
            with tolerated():
                yield key, read_entry(key, location, decode)
    else:
        with tolerated():
            yield from _read_archive(table.name, decode)


class _IndexedTable(Mapping[str, Array]):
    def __init__(self, locations: dict[str, str]) -> None:
        self._locations = locations

    def __getitem__(self, key: str) -> Array:
        return read_entry(key, self._locations[key])

    def __contains__(self, key: object) -> bool:
        return key in self._locations

    def __iter__(self) -> Iterator[str]:
        return iter(self._locations)

    def __len__(self) -> int:
        return len(self._locations)


def open_table(specifier: str, folder: Path | None = None) -> Mapping[str, Array]:
    """A table to look keys up in. An scp's arrays stay on disk until asked for, and may be named from `folder`."""
    table = ReadSpecifier.parse(specifier)
    if not table.is_scp or table.permissive:
        return dict(read_table(specifier))
    return _IndexedTable({key: str(folder / place) if folder else place for key, place in table.lines().items()})


def paired(entries: Iterable[tuple[str, Any]], specifier: str, decode: Decode) -> Iterator[tuple[str, Any, Any]]:
    """Each entry with its value in a second table, which is read only as far as needed.

    Tables in the same order therefore take no memory, and one can be a pipe.
    """
    others, passed = read_table(specifier, decode), {}
    for key, value in entries:
        while key not in passed and (other := next(others, None)) is not None:
            passed[other[0]] = other[1]
        if key in passed:
            yield key, value, passed.pop(key)
        elif ReadSpecifier.parse(specifier).permissive:
            log.warning("%s lacks %s; skipped, as the p flag asks", specifier, key)
        else:
            raise InputError(f"{specifier} lacks {key}")
    for _ in others:  # to its end, where a failed pipe or a cut would show
        pass


def read_labels(specifier: str, allow_empty: bool = False) -> dict[str, str]:
    """A table of words, such as `ark:utt2lang`."""
    table = ReadSpecifier.parse(specifier)
    if table.is_scp:
        raise InputError(f"'{specifier}': labels are read with ark:, not scp:")
    return table.lines(allow_empty)


def stack_vectors(table: Mapping[str, Array], keys: Sequence[str], source: object) -> Array:
    """The vectors of `keys` as the rows of one float32 matrix."""
    if missing := [key for key in keys if key not in table]:
        raise InputError(f"{source} lacks {some_of(missing)}")
    rows = np.empty((len(keys), table[keys[0]].size if keys else 0), np.float32)
    for row, key in zip(rows, keys, strict=True):
        if (vector := table[key]).shape != row.shape:
            raise InputError(
                f"{source}: {key} should be a vector as long as the others, but its shape is {vector.shape}"
            )
        row[:] = vector
    if not np.isfinite(rows).all():
        first = int(np.isfinite(rows).all(axis=1).argmin())
        checked(f"{source}: {keys[first]}", rows[first], 1)
    return rows


def read_vectors(path: Path, keys: Sequence[str]) -> Array:
    """From an scp or ark file."""
    return stack_vectors(open_table(f"{path.suffix[1:]}:{path}"), keys, path)


def write_vectors(ark: Path, keys: Sequence[str], rows: Array) -> None:
    with write_archive(ark) as write:
        for key, row in zip(keys, rows.astype(np.float32), strict=True):
            write(key, row)


@contextmanager
def write_archive(
    ark: str | Path,
    scp: str | Path | None = None,
    binary: bool = True,
    flush: bool = False,
    sort: bool = False,
    encode: Encode = ObjectWriter.array,
) -> Iterator[Write]:
    """A function that appends a key and its array to an archive. The index, sorted if `sort`, is written last."""
    index: list[bytes] = []
    with open_output(str(ark)) as archive:
        if scp and not archive.seekable():
            raise InputError(f"an scp file cannot point into '{ark}': write the archive to a file")

        def write(key: str, array: Array) -> None:
            if key.split() != [key]:
                raise InputError(f"{key!r} cannot be a key: keys are single words")
            archive.write(os.fsencode(f"{key} "))
            if scp:
                index.append(os.fsencode(f"{key} {ark}:{archive.tell()}\n"))
            encode(ObjectWriter(archive, binary), array)
            if flush:
                archive.flush()

        yield write
    if scp:
        with open_output(str(scp)) as stream:
            stream.writelines(sorted(index) if sort else index)


@contextmanager
def write_table(specifier: str, encode: Encode = ObjectWriter.array) -> Iterator[Write]:
    prefix, _, names = specifier.partition(":")
    flags = prefix.split(",")
    kinds = [flag for flag in flags if flag not in _WRITE_FLAGS]
    ark, _, scp = names.partition(",") if "scp" in kinds else (names, "", "")
    if not ark or kinds != (["ark", "scp"] if scp else ["ark"]):
        raise InputError(f"'{specifier}' is not a write specifier: write ark:FILE, ark,t:FILE or ark,scp:A.ark,A.scp")
    with write_archive(ark, scp, binary="t" not in flags, flush="f" in flags, encode=encode) as write:
        yield write


def write_entries(target: str, entries: Iterable[tuple[str, Any]], encode: Encode = ObjectWriter.array) -> None:
    """Writes a whole table. Empty entries are named and left out, because Kaldi's programs trip on them."""
    done = skipped = 0
    with write_table(target, encode) as write:
        for key, array in entries:
            if array.size:
                write(key, array)
                done += 1
            else:
                log.warning("%s has no frames: left out", key)
                skipped += 1
        if not done:
            raise InputError("the input has no usable entries")
    log.info("wrote %d entries and left out %d", done, skipped)


def checked(key: str, array: Array, ndim: int) -> Array:
    if array.size and array.ndim != ndim:
        raise InputError(f"{key} should be a {'vector' if ndim == 1 else 'matrix'}, but its shape is {array.shape}")
    if not np.isfinite(array).all():
        place = np.argwhere(~np.isfinite(array))[0]
        where = f"frame {place[0]}, column {place[1]}" if ndim == 2 else f"element {place[0]}"
        raise InputError(
            f"{key} has the value {array[*place]} at {where}, counting from 0: compute it again, or leave it out"
        )
    return array


def map_table(
    source: str, target: str, function: Callable[[Array], Array], ndim: int, encode: Encode = ObjectWriter.array
) -> None:
    """Writes `function` of each matrix or vector of a table."""
    entries = read_table(source)
    write_entries(
        target, ((key, function(array) if checked(key, array, ndim).size else array) for key, array in entries), encode
    )


def open_vectors(path: Path) -> Mapping[str, Array]:
    """A user's table, given as a plain file."""
    return open_table(f"{'ark' if path.suffix == '.ark' else 'scp'}:{path}")
