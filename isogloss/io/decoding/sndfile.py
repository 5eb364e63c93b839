"""libsndfile starts faster than FFmpeg, and gives Opus at the rate that it was recorded at."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack
from typing import BinaryIO

import soundfile

from isogloss.arrays import Array
from isogloss.io.decoding.base import CUT_SHORT, Decoding

_BLOCK = 1 << 18
# What programs that write WAV to a pipe put in place of a length that they do not know.
_UNKNOWN_LENGTH = 0x7FFF0000


class UnreliableError(Exception):
    """libsndfile would give only part of this file."""


def decoding(stream: BinaryIO, stack: ExitStack) -> Decoding:
    """Raises `UnreliableError`, here or from its blocks, for a file that FFmpeg should have."""
    stream.seek(0)
    try:
        # It reads a file faster by name than through Python.
        source = stream if isinstance(stream, io.BytesIO) else os.fsencode(stream.name)
        file = stack.enter_context(soundfile.SoundFile(source))
    except soundfile.LibsndfileError:
        raise UnreliableError from None
    if (subtype := file.subtype).startswith("MPEG"):  # it has to guess their length, and stops there
        raise UnreliableError

    def blocks() -> Iterator[Array]:
        found, kind = 0, "int16" if subtype == "PCM_16" else "float32"
        try:
            while found != file.frames and len(block := file.read(_BLOCK, kind, always_2d=True)):
                found += len(block)
                yield block
        except soundfile.LibsndfileError:
            raise UnreliableError from None
        if found != file.frames and file.format == "FLAC":
            raise UnreliableError

    notes = file.extra_info
    sizes = re.search(r"^ *(?:data|SSND) *: (\d+) \(should be (\d+)\)", notes, re.MULTILINE)
    is_cut = bool(sizes and int(sizes[2]) < int(sizes[1]) < _UNKNOWN_LENGTH)
    is_exact = file.frames < 1 << 48 and file.format != "OGG"  # it counts the samples that Vorbis trims
    return Decoding(
        "pcm" if subtype.startswith(("PCM", "FLOAT", "DOUBLE")) else subtype.lower(),
        file.samplerate,
        blocks(),
        file.frames * is_exact,
        CUT_SHORT * is_cut,
    )
