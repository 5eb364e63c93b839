"""Reading audio in any common format as mono samples on the 16-bit scale, which Kaldi uses."""

import io
import logging
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, TypeVar

import numpy as np

from isogloss.arrays import Array
from isogloss.errors import InputError
from isogloss.io.decoding.base import CUT_SHORT, Decoding
from isogloss.io.decoding.files import decoded
from isogloss.io.streams import is_pipe, open_input, split_offset
from isogloss.io.tracing import note_input

log = logging.getLogger(__name__)

Result = TypeVar("Result")
Location = str | Path | io.BytesIO

FULL_SCALE = 32768.0
OVERSHOOT_SECONDS = 0.5  # that a segment may run past the end, as in Kaldi's extract-segments
LONGEST_HOURS = 12
LOWEST_RATE, HIGHEST_RATE = 4000, 768000
_OPPOSED = -0.5  # the correlation under which a channel is taken for another's inverse
_LEVEL_SAMPLES = 512
_MOST_MINUTES = 20
_ALIKE = 0.8  # the correlation of two channels' levels


@dataclass(frozen=True)
class Audio:
    samples: Array
    rate: int
    original_rate: int
    codec: str = ""
    sounds: int = 1  # its channels if they were mixed though they differ, and otherwise 1

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate


def levels_of(rows: Array) -> Array:
    """Of each channel, in short spans."""
    count = rows.shape[1] // _LEVEL_SAMPLES
    spans = rows[:, : count * _LEVEL_SAMPLES].reshape(len(rows), count, _LEVEL_SAMPLES).astype(np.float32, copy=False)
    return np.sqrt((np.vecdot(spans, spans) / _LEVEL_SAMPLES - spans.mean(axis=2) ** 2).clip(0))


def is_one_sound(levels: Array) -> bool:
    """Whether the channels that are not silent rise and fall together, as the microphones on one speaker do."""
    sounding = levels[levels.sum(axis=1) > 0.01 * levels.sum(axis=1).max()]
    with np.errstate(invalid="ignore"):
        return len(sounding) < 2 or levels.shape[1] < 2 or not (np.corrcoef(sounding) < _ALIKE).any()


@dataclass
class Stream:
    """Audio whose samples come a block at a time, once. Its length and sounds are known when they have all come."""

    blocks: Iterable[Array]
    rate: int
    original_rate: int
    codec: str = ""
    name: str = ""
    channel: int | None = None
    start: float = 0.0  # within its recording, in seconds
    seconds: float = 0.0
    levels: list[Array] = field(default_factory=list)

    @classmethod
    def of(cls, blocks: Iterable[Array], original_rate: int, rate: int, channel: int | None) -> "Stream":
        """From blocks of samples by channels."""

        def counted() -> Iterator[Array]:
            for block in _resampled(_mono(blocks, channel, stream.levels), original_rate, rate):
                stream.seconds += len(block) / rate
                yield block

        stream = cls(counted(), rate, original_rate, channel=channel)
        return stream

    @property
    def sounds(self) -> int:
        levels = [each for each in self.levels if len(each) == len(self.levels[0])]
        return 1 if not levels or is_one_sound(np.hstack(levels)) else len(levels[0])

    def whole(self) -> Audio:
        return Audio(_joined(self.blocks), self.rate, self.original_rate, self.codec, self.sounds)

    def sample(self, is_wanted: Callable[[Array], bool]) -> Audio:
        """All of it or, if that is over twenty minutes, ten to twenty of its wanted minutes, evenly spaced."""
        minutes = _in_parts(self.blocks, 60 * self.rate)
        kept = list(islice(minutes, _MOST_MINUTES + 1))
        if len(kept) > _MOST_MINUTES:
            first, wanted, kept, step = kept[0], filter(is_wanted, chain(kept, minutes)), [], 1
            for number, minute in enumerate(wanted):
                kept += [minute] * (number % step == 0)
                if len(kept) > _MOST_MINUTES:
                    kept, step = kept[::2], 2 * step
            kept = kept or [first]
        return replace(self, blocks=kept).whole()


def _open(location: Location, stack: ExitStack) -> BinaryIO:
    if isinstance(location, io.BytesIO):
        location.seek(0)
        return location
    if isinstance(location, Path) or not (is_pipe(location) or location == "-" or split_offset(location)[1]):
        note_input(location)
        file = stack.enter_context(open(os.path.abspath(location), "rb"))  # noqa: SIM115
        return file if file.seekable() else io.BytesIO(file.read())
    with open_input(location, is_entry=True) as stream:
        if split_offset(location)[1] is None:
            return io.BytesIO(stream.read())
        header = stream.read(8)  # a WAV inside an archive ends where its header says
        return io.BytesIO(header + stream.read(int.from_bytes(header[4:], "little")))


def _signs(products: Array) -> Array:
    """-1 for each channel that would cancel the loudest one. The first channel keeps its sign."""
    energies = products.diagonal()
    loudest = energies.argmax()
    signs = np.where(products[loudest] < _OPPOSED * np.sqrt(energies * energies[loudest]), -1, 1)
    return signs * signs[0]


def _mono(blocks: Iterable[Array], channel: int | None, levels: list[Array]) -> Iterator[Array]:
    """Samples by channels, as integers or as floats in [-1, 1], to one channel on the 16-bit scale.

    The levels of any channels that it mixes are added to the list.
    """
    products = np.zeros((0, 0))
    for block in blocks:
        scale = FULL_SCALE / (np.iinfo(block.dtype).max + 1 if block.dtype.kind == "i" else 1)
        if channel is not None and channel >= block.shape[1]:
            raise InputError(f"it has no channel {channel}")
        if block.dtype.kind == "f" and not np.isfinite(block).all():
            raise InputError("some of its samples are not finite numbers")
        if channel is not None or block.shape[1] == 1:
            yield np.multiply(block[:, channel or 0], scale, dtype=np.float32)
            continue
        channels = block.T.astype(np.float32, order="C")
        levels.append(levels_of(channels))
        own = np.vecdot(channels[:, None], channels).astype(float)
        products = products + own if products.shape == own.shape else own
        yield (_signs(products) * scale / len(channels)).astype(np.float32) @ channels


def _resampled(parts: Iterable[Array], old_rate: int, new_rate: int) -> Iterator[Array]:
    if not LOWEST_RATE <= old_rate <= HIGHEST_RATE:
        raise InputError(f"its sample rate, {old_rate} Hz, is outside {LOWEST_RATE} to {HIGHEST_RATE} Hz")
    if old_rate == new_rate:
        yield from parts
        return
    import soxr

    resampler = soxr.ResampleStream(old_rate, new_rate, 1)
    try:
        yield from map(resampler.resample_chunk, parts)
        yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)
    finally:
        del resampler  # a traceback would keep it until the exit, where its library reports a leak


def _in_parts(blocks: Iterable[Array], size: int) -> Iterator[Array]:
    held = bytearray()
    for block in blocks:
        held += block.data
        while len(held) >= 4 * size:
            yield np.frombuffer(held[: 4 * size], np.float32)
            del held[: 4 * size]
    yield np.frombuffer(held, np.float32)


def _joined(parts: Iterable[Array]) -> Array:
    samples = bytearray()  # it grows in place, where joining a list would need the memory twice
    for part in parts:
        samples += part.data
    return np.frombuffer(samples, np.float32)


def resample(samples: Array, old_rate: float, new_rate: float) -> Array:
    if old_rate == new_rate:
        return samples
    import soxr

    return soxr.resample(samples, old_rate, new_rate)


def stream_audio(location: Location, rate: int | None, channel: int | None, use: Callable[[Stream], Result]) -> Result:
    """`use` of a file as it is decoded. It may be called again from the start, if the first decoder meets damage."""
    name = getattr(location, "name", "the audio in memory") if isinstance(location, io.BytesIO) else location

    def used(decoding: Decoding) -> Result:
        found = 0

        def counted() -> Iterator[Array]:
            nonlocal found
            for block in decoding.blocks:
                found += len(block)
                if max(found, decoding.promised) > LONGEST_HOURS * 3600 * decoding.rate:
                    raise InputError(f"it is longer than {LONGEST_HOURS} hours: cut it into parts")
                yield block

        stream = Stream.of(counted(), decoding.rate, rate or decoding.rate, channel)
        stream.codec, stream.name = decoding.codec, str(name)
        result = use(stream)
        if fault := decoding.fault or CUT_SHORT * (found < decoding.promised):
            log.warning("%s %s: using the %.2f s that it holds", name, fault, stream.seconds)
        return result

    try:
        with ExitStack() as stack:
            return decoded(_open(location, stack), used)
    except (InputError, OSError) as error:
        raise InputError(f"cannot read {name}: {getattr(error, 'strerror', None) or error}") from None


def read_audio(location: Location, rate: int | None = None, channel: int | None = None) -> Audio:
    """Decodes a file, resampled to `rate` if given, with its channels averaged unless one is chosen.

    A string is a `wav.scp` value and may be a command. A `Path` is always a file.
    """
    return stream_audio(location, rate, channel, Stream.whole)


def require_length(path: Path, seconds: float, where: str) -> None:
    """Refuses a time past the end. The file is decoded only if its header does not promise enough."""

    def length(decoding: Decoding) -> float:
        promised = decoding.promised / decoding.rate
        return promised if promised >= seconds else sum(map(len, decoding.blocks)) / decoding.rate

    try:
        with ExitStack() as stack:
            found = decoded(_open(path, stack), length)
    except (InputError, OSError):  # it is named when it is heard
        return
    if seconds > found + OVERSHOOT_SECONDS:
        raise InputError(f"{where}: it ends at {seconds:g} s, and {path} lasts only {found:.2f} s")
