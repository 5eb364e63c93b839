"""Audio named by a read specifier: a `wav.scp`, or an archive of WAV files."""

import io
import logging
from collections.abc import Callable, Iterator
from typing import TypeVar

from isogloss.errors import InputError
from isogloss.io.audio import Audio, read_audio
from isogloss.io.objects import read_exactly, read_token
from isogloss.io.streams import open_input
from isogloss.io.tables import ReadSpecifier
from isogloss.parallel import ordered_map, progress

log = logging.getLogger(__name__)

Result = TypeVar("Result")


def _sources(table: ReadSpecifier) -> Iterator[tuple[str, str | io.BytesIO]]:
    if table.is_scp:
        yield from table.lines().items()
        return
    with open_input(table.name) as stream:
        while key := read_token(stream).decode(errors="replace"):
            try:
                header = read_exactly(stream, 8)
                if not header.startswith(b"RIFF"):
                    raise InputError("it is not an archive of WAV files; a wav.scp is read with scp:")
                content = header + read_exactly(stream, int.from_bytes(header[4:], "little"))
            except InputError as error:
                raise InputError(f"cannot read {table.name} at key {key[:80]!r}: {error}") from None
            yield key, io.BytesIO(content)


def map_audio(
    specifier: str, function: Callable[[Audio], Result], rate: int | None, channel: int | None
) -> Iterator[tuple[str, Result]]:
    """Each key, in order, with `function` of its audio."""
    table = ReadSpecifier.parse(specifier)

    def compute(entry: tuple[str, str | io.BytesIO]) -> tuple[str, Result] | None:
        key, source = entry
        try:
            return key, function(read_audio(source, rate, channel))
        except InputError as error:
            if not table.permissive:
                raise InputError(f"{key}: {error}") from None
            log.warning("%s: %s; skipped, as the p flag asks", key, error)
            return None

    return filter(None, progress(ordered_map(compute, _sources(table)), "recordings"))
