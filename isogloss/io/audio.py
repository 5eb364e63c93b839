"""Reading audio in any common format as mono samples on the 16-bit scale, which Kaldi uses."""

import io
import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from isogloss.arrays import Array
from isogloss.errors import InputError
from isogloss.io.decoding.base import CUT_SHORT, Decoding
from isogloss.io.decoding.files import decoded
from isogloss.io.streams import is_pipe, open_input, split_offset
from isogloss.io.tracing import note_input

log = logging.getLogger(__name__)

FULL_SCALE = 32768.0
LONGEST_HOURS = 12
LOWEST_RATE, HIGHEST_RATE = 4000, 768000
_OPPOSED = -0.5  # the correlation under which a channel is taken for another's inverse


@dataclass(frozen=True)
class Audio:
    samples: Array
    rate: int
    original_rate: int
    codec: str = ""

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate


def _open(location: str | Path | io.BytesIO, stack: ExitStack) -> BinaryIO:
    if isinstance(location, io.BytesIO):
        return location
    if isinstance(location, Path) or not (is_pipe(location) or location == "-" or split_offset(location)[1]):
        note_input(location)
        file = stack.enter_context(open(os.path.abspath(location), "rb"))  # noqa: SIM115
        return file if file.seekable() else io.BytesIO(file.read())
    with open_input(location) as stream:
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


def _mono(blocks: Iterable[Array], channel: int | None) -> Iterator[Array]:
    """Samples by channels, as integers or as floats in [-1, 1], to one channel on the 16-bit scale."""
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


def audio_from_blocks(blocks: Iterable[Array], original_rate: int, rate: int, channel: int | None = None) -> Audio:
    return Audio(_joined(_resampled(_mono(blocks, channel), original_rate, rate)), rate, original_rate)


def read_audio(location: str | Path | io.BytesIO, rate: int | None = None, channel: int | None = None) -> Audio:
    """Decodes a file, resampled to `rate` if given, with its channels averaged unless one is chosen.

    A string is a `wav.scp` value and may be a command. A `Path` is always a file.
    """
    name = getattr(location, "name", "the audio in memory") if isinstance(location, io.BytesIO) else location

    def whole(decoding: Decoding) -> Audio:
        found = 0

        def counted() -> Iterator[Array]:
            nonlocal found
            for block in decoding.blocks:
                found += len(block)
                if max(found, decoding.promised) > LONGEST_HOURS * 3600 * decoding.rate:
                    raise InputError(f"it is longer than {LONGEST_HOURS} hours: cut it into parts")
                yield block

        audio = audio_from_blocks(counted(), decoding.rate, rate or decoding.rate, channel)
        if fault := decoding.fault or CUT_SHORT * (found < decoding.promised):
            log.warning("%s %s: using the %.2f s that it holds", name, fault, audio.seconds)
        return replace(audio, codec=decoding.codec)

    try:
        with ExitStack() as stack:
            return decoded(_open(location, stack), whole)
    except (InputError, OSError) as error:
        raise InputError(f"cannot read {name}: {getattr(error, 'strerror', None) or error}") from None
