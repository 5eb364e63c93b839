"""Kaldi's vectors, matrices, tokens and numbers, in binary and text.

This is the only module that imports kaldiio, and it uses two functions of it. kaldiio's own readers
unpickle entries and accept truncated ones, so it is only ever shown a `_Guard`.
"""

import io
import math
import re
import struct
from typing import Any, BinaryIO

import numpy as np
from kaldiio.matio import read_matrix_or_vector, write_array

from isogloss.arrays import Array
from isogloss.errors import InputError
from isogloss.io.compression import FEWEST_ROWS, compressed, decompressed

BINARY = b"\0B"
_PLAIN_TYPES = {b"FM": "<f4", b"FV": "<f4", b"DM": "<f8", b"DV": "<f8"}
_SIZES = {b"V": struct.Struct("<bi"), b"M": struct.Struct("<bibi")}  # each size follows its own width, which is 4
_LONGEST_TOKEN = 4096
_CHUNK = 1 << 26
_WORD = re.compile(rb"(\S+)\s")


def read_exactly(stream: io.BufferedReader, size: int) -> Any:
    """Bytes, or if they are many a view of memory that an array can keep.

    That memory grows as it is filled, so that a damaged size takes little more of it than the file has bytes.
    """
    if size < 0:
        raise InputError("it gives a negative size, so it is damaged")
    if size < _LONGEST_TOKEN:
        found = len(content := stream.read(size))
    else:
        memory, found = np.empty(min(size, _CHUNK), np.uint8), 0
        while (found := found + stream.readinto(memory[found:].data)) == len(memory) < size:
            memory.resize(min(size, found + _CHUNK), refcheck=False)
        content = memory.data  # type: ignore[assignment]
    if found < size:
        raise InputError("it ends in the middle of an entry, so it was cut short")
    return content


def read_token(stream: io.BufferedReader) -> bytes:
    """The next word and the white space after it. Empty at the end of the stream."""
    if word := _WORD.match(stream.peek(1), 0, _LONGEST_TOKEN):
        stream.read(word.end())
        return word[1]
    token = bytearray()
    while byte := stream.read(1):
        if not byte.isspace():
            token += byte
            if len(token) > _LONGEST_TOKEN:
                raise InputError("it is not in a Kaldi format")
        elif token:
            break
    return bytes(token)


class _Guard:
    """What kaldiio reads from: replays the bytes already checked, and never reads short."""

    def __init__(self, replayed: bytes, stream: io.BufferedReader) -> None:
        self._replayed = io.BytesIO(replayed)
        self._stream = stream

    def read(self, size: int) -> Any:
        return (0 < size < _LONGEST_TOKEN and self._replayed.read(size)) or read_exactly(self._stream, size)


class _Uncopied(np.ndarray):
    """kaldiio writes what `tobytes` gives it, and a copy of a large matrix takes longer than the writing."""

    def tobytes(self) -> Any:  # type: ignore[override]
        return self.data


class ObjectReader:
    """Reads one object: an ark entry's value, a `.mat` file or a model."""

    def __init__(self, stream: io.BufferedReader) -> None:
        self._stream = stream
        self.binary = stream.peek(1)[:1] == BINARY[:1]
        if self.binary and read_exactly(stream, 2) != BINARY:
            raise InputError("it is not in a Kaldi format")

    def raw(self, size: int) -> Any:
        return read_exactly(self._stream, size)

    def line(self) -> bytes:
        if not (line := self._stream.readline()).endswith(b"\n"):
            raise InputError("it ends in the middle of a line, so it was cut short")
        return line

    def token(self) -> str:
        return read_token(self._stream).decode(errors="replace")

    def expect(self, wanted: str) -> None:
        if (found := self.token()) != wanted:
            raise InputError(f"it has {found[:40]!r} where {wanted} should be")

    def number(self, integer: bool = False) -> float:
        try:
            if not self.binary:
                return float(self.token())
            size = read_exactly(self._stream, 1)[0]
            return struct.unpack("<i" if integer else "<d" if size == 8 else "<f", read_exactly(self._stream, size))[0]
        except (ValueError, struct.error):
            raise InputError("it has a damaged number") from None

    def count(self) -> int:
        if not 0 <= (number := self.number(integer=True)) < 1 << 31:
            raise InputError("it has a damaged number")
        return int(number)

    def array(self) -> Array:
        """A vector or matrix. Compressed and text ones come back as float32."""
        if not self.binary:
            rows, is_vector = self._text_rows()
            if len({len(row) for row in rows}) > 1:
                raise InputError("its rows differ in length")
            if is_vector:
                return rows[0].astype(np.float32) if rows else np.zeros(0, np.float32)
            return np.array(rows, np.float32, ndmin=2)
        token = read_token(self._stream)
        if token in _PLAIN_TYPES:
            return self._plain(_SIZES[token[1:]], np.dtype(_PLAIN_TYPES[token]))
        if token == b"CM":
            return decompressed(self.raw)
        if token not in (b"CM2", b"CM3"):
            raise InputError(f"it holds {token[:12]!r}, not a vector or matrix of real numbers")
        if not __debug__:
            raise InputError("kaldiio cannot read under python -O: unset PYTHONOPTIMIZE")
        try:
            with np.errstate(all="ignore"):
                array = read_matrix_or_vector(_Guard(BINARY + token + b" ", self._stream))
        except (AssertionError, ValueError):
            raise InputError("it has a damaged header") from None
        return array.astype(np.float32)

    def _plain(self, sizes: struct.Struct, kind: np.dtype) -> Array:
        """Through kaldiio, the header of a short utterance takes longer than its frames."""
        header = sizes.unpack(read_exactly(self._stream, sizes.size))
        if set(header[::2]) != {4} or min(shape := header[1::2]) < 0:
            raise InputError("it has a damaged header")
        array = np.ndarray(shape, kind, read_exactly(self._stream, math.prod(shape) * kind.itemsize))
        return array if array.flags.writeable else array.copy()

    def lower_triangle(self) -> Array:
        """A symmetric matrix, as its lower triangle row by row."""
        if not self.binary:
            return np.concatenate([np.zeros(0), *self._text_rows()[0]])
        width = {"DP": 8, "FP": 4}.get(self.token())
        if width is None:
            raise InputError("it lacks a symmetric matrix where one should be")
        order = self.count()
        return np.frombuffer(read_exactly(self._stream, order * (order + 1) // 2 * width), f"<f{width}")

    def _text_rows(self) -> tuple[list[Array], bool]:
        while (first := read_exactly(self._stream, 1)).isspace():
            pass
        if first != b"[":
            start = first + self._stream.read(2)
            what = "a Python pickle, which is never loaded" if start == b"PKL" else f"{start!r}, not a vector or matrix"
            raise InputError(f"it holds {what}")
        lines = [self._stream.readline()]
        while b"]" not in lines[-1]:
            lines.append(self._stream.readline())
            if not lines[-1]:
                raise InputError("it ends before the closing ], so it was cut short")
        try:
            rows = [np.array(line.strip().removesuffix(b"]").split(), np.float64) for line in lines]
        except ValueError:
            raise InputError("it has text that is not a number between [ and ]") from None
        return [row for row in rows if len(row)], len(lines) == 1


class ObjectWriter:
    """Writes one object. It is the stream that kaldiio writes to, less kaldiio's binary marks."""

    def __init__(self, stream: BinaryIO, binary: bool = True) -> None:
        self._stream = stream
        self.binary = binary
        self._mark_expected = False
        if binary:
            stream.write(BINARY)

    def write(self, data: bytes) -> None:
        self._stream.write(data[len(BINARY) :] if self._mark_expected else data)
        self._mark_expected = False

    def token(self, token: str) -> None:
        self._stream.write(token.encode() + b" ")

    def number(self, value: int | float) -> None:
        self._stream.write(struct.pack("<bi", 4, value) if isinstance(value, int) else struct.pack("<bd", 8, value))

    def array(self, array: Array, compress: bool = False) -> None:
        """With `compress`, a binary matrix takes a byte a value, as under Kaldi's `--compress=true`."""
        if array.dtype != np.float64:
            array = array.astype(np.float32, copy=False)
        compress = compress and array.ndim == 2 and bool(array.size)
        if self.binary and compress and len(array) >= FEWEST_ROWS:
            self._stream.writelines([b"CM ", *compressed(array)])
            return
        if self.binary:
            self._mark_expected = True
            write_array(self, np.ascontiguousarray(array).view(_Uncopied), compression_method=1 if compress else None)
            return
        rows = [" ".join(map(str, row)) for row in np.atleast_2d(array)]
        body = rows[0] if array.ndim == 1 else "".join(f"\n  {row}" for row in rows)
        self._stream.write(f" [{' ' * (array.ndim == 1)}{body} ]\n".encode())

    def symmetric(self, matrix: Array) -> None:
        self.token("DP")
        self.number(len(matrix))
        self._stream.write(matrix[np.tri(len(matrix), dtype=bool)].astype("<f8").tobytes())
