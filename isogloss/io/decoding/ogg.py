"""Checking an Ogg file's pages (RFC 3533). Both decoders pass over a bad page without a word."""

import zlib
from typing import BinaryIO

from isogloss.io.decoding.base import CUT_SHORT, DAMAGED

_FIRST_PAGE, _LAST_PAGE = 2, 4
# Ogg's checksum is zlib's with the bits of every byte in the other order.
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def survey(stream: BinaryIO) -> tuple[int, str]:
    """How many streams begin in the file, and its fault if it has one."""
    stream.seek(0)
    streams = flags = 0
    while (header := stream.read(27)).startswith(b"OggS"):
        sizes = stream.read(header[-1])
        body = stream.read(sum(sizes))
        if len(header) + len(sizes) + len(body) < 27 + header[-1] + sum(sizes):
            return streams, CUT_SHORT
        page = (header[:22] + bytes(4) + header[26:] + sizes + body).translate(_MIRRORED)
        if (zlib.crc32(page, 0xFFFFFFFF) ^ 0xFFFFFFFF).to_bytes(4, "big").translate(_MIRRORED) != header[22:26]:
            return streams, DAMAGED
        flags = header[5]
        streams += bool(flags & _FIRST_PAGE)
    if flags & _LAST_PAGE:  # a tag may follow
        return streams, ""
    return streams, DAMAGED if len(header) == 27 else "has no end mark, as if it were cut short"
