"""Choosing a file's decoder, and what its header says that neither decoder heeds."""

import re
from collections.abc import Callable
from contextlib import ExitStack
from typing import BinaryIO, TypeVar

from isogloss.errors import InputError
from isogloss.io.decoding import ogg, sndfile
from isogloss.io.decoding.base import CUT_SHORT, DAMAGED, Decoding

Result = TypeVar("Result")


def _runs_past_its_header(stream: BinaryIO, header: bytes) -> bool:
    """Whether a WAV has samples after the length that its header gives, as a recorder that was cut off leaves."""
    if not header.startswith(b"RIFF") or header[8:12] != b"WAVE":
        return False
    stream.seek(12)
    while len(chunk := stream.read(8)) == 8:
        size = int.from_bytes(chunk[4:], "little")
        stream.seek(size + (size % 2 and chunk[:4] != b"data"), 1)
        if chunk[:4] == b"data":
            break
    rest = stream.read(1024)
    if re.search(rb"RIFF....WAVE", rest, re.DOTALL):
        raise InputError("it is several WAV files end to end, and only the first would be heard: join them with sox")
    return len(rest) == 1024 and not re.match(rb"\0?(?:ID3|TAG|[\w ]{4}...\0)", rest, re.DOTALL)


def _has_further_flac(stream: BinaryIO) -> bool:
    stream.seek(1)
    carried = b""
    while block := stream.read(1 << 20):
        if re.search(rb"fLaC.\0\0\x22", carried + block):
            return True
        carried = block[-8:]
    return False


def _examined(stream: BinaryIO, header: bytes) -> tuple[bool, str]:
    """Whether libsndfile will read all of the file, and any fault. Of several streams, it reads only the first."""
    if header.startswith(b"OggS"):
        streams, fault = ogg.survey(stream)
        return streams == 1 and fault != DAMAGED, fault
    if header.startswith(b"fLaC"):
        return not _has_further_flac(stream), ""
    if _runs_past_its_header(stream, header):
        return False, CUT_SHORT
    return header.startswith((b"RIFF", b"RF64", b"FORM", b"NIST")), ""


def decoded(stream: BinaryIO, use: Callable[[Decoding], Result]) -> Result:
    """`use` of a file's blocks. It is called again, from the start, if the first decoder meets damage."""
    header = stream.read(1024)
    is_sphere, (is_plain, fault) = header.startswith(b"NIST"), _examined(stream, header)
    if is_sphere and re.search(rb"sample_coding -s\d+ (?:mu-|u|a)law,embedded-shorten", header):
        raise InputError(
            "it is mu-law or A-law under shorten, which only the LDC's sph2pipe decodes: convert it with "
            "'sph2pipe -f wav FILE', or put that command and a | in a wav.scp"
        )

    def used(decoding: Decoding) -> Result:
        if is_sphere and (count := re.search(rb"sample_count -i (\d+)", header)):
            decoding.promised = int(count[1])
        decoding.fault = fault or decoding.fault
        return use(decoding)

    with ExitStack() as stack:
        try:
            if is_plain:
                return used(sndfile.decoding(stream, stack))
        except sndfile.UnreliableError:
            pass
        from isogloss.io.decoding import ffmpeg  # late, since PyAV is slow to import

        is_unfinished = bool(fault) and header.startswith(b"RIFF")
        return used(ffmpeg.decoding(stream, stack, {"ignore_length": "1"} if is_unfinished else {}))
