"""Reading audio in any common format as mono samples on the 16-bit scale, which Kaldi uses."""

import io
import logging
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
import soundfile

from isogloss.arrays import Array, blocks
from isogloss.errors import InputError
from isogloss.kaldi.streams import is_pipe, open_input, split_offset

log = logging.getLogger(__name__)

FULL_SCALE = 32768.0
LONGEST_HOURS = 12
LOWEST_RATE, HIGHEST_RATE = 4000, 768000
_BLOCK = 1 << 18
# What programs that write WAV to a pipe put in place of a length that they do not know.
_UNKNOWN_LENGTH = 0x7FFF0000


@dataclass(frozen=True)
class Audio:
    samples: Array
    rate: int
    original_rate: int

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate


@dataclass
class _Decoding:
    rate: int
    blocks: Iterable[Array]  # each is (samples, channels), integers or floats
    promised: int  # the samples that the header announces, or 0
    damaged: bool = False


def _by_soundfile(file: soundfile.SoundFile) -> _Decoding:
    def decoded() -> Iterator[Array]:
        dtype = "int16" if file.subtype == "PCM_16" else "float32"
        # Shorter blocks lose less before the damage in a compressed file.
        size = _BLOCK if file.format != "FLAC" else 4096
        try:
            while len(block := file.read(size, dtype, always_2d=True)):
                yield block
        except soundfile.LibsndfileError:
            decoding.damaged = True

    notes = file.extra_info
    sizes = re.search(r"^ *(?:data|SSND) *: (\d+) \(should be (\d+)\)", notes, re.MULTILINE)
    damaged = bool(sizes and int(sizes[2]) < int(sizes[1]) < _UNKNOWN_LENGTH) or "lacks an end-of-stream" in notes
    decoding = _Decoding(file.samplerate, decoded(), file.frames if file.frames < 1 << 48 else 0, damaged)
    return decoding


def _by_ffmpeg(stream: BinaryIO, stack: ExitStack, options: dict[str, str]) -> _Decoding:
    import av

    try:
        # A playlist under an audio file's name must not make FFmpeg open anything else.
        container = stack.enter_context(
            av.open(stream, "r", options={"protocol_whitelist": "none", **options}, metadata_errors="ignore")
        )
        track = container.streams.audio[0]
        rate = track.rate
    except (av.FFmpegError, IndexError, AttributeError, OSError):
        raise InputError("it is not audio in a known format, or its header is damaged") from None

    def decoded() -> Iterator[Array]:
        to_float = av.AudioResampler("fltp", rate=rate, frame_size=_BLOCK)
        try:
            for frame in container.decode(track):
                frame.pts = None
                yield from (converted.to_ndarray().T for converted in to_float.resample(frame))
        except (av.FFmpegError, ValueError):
            decoding.damaged = True
        yield from (converted.to_ndarray().T for converted in to_float.resample(None))

    # Lossy formats pad their ends, so their headers are only trusted to a fifth of a second.
    seconds = float(track.duration * track.time_base) - 0.2 if track.duration and track.time_base else 0
    decoding = _Decoding(rate, decoded(), max(0, int(seconds * rate)))
    return decoding


def _runs_past_its_header(stream: BinaryIO, header: bytes) -> bool:
    """Whether a WAV has samples after the length that its header gives, as a recorder that was cut off leaves."""
    start = header.find(b"data") + 8
    if not header.startswith(b"RIFF") or start < 8:
        return False
    stream.seek(start + int.from_bytes(header[start - 4 : start], "little"))
    rest = stream.read(1024)
    return len(rest) == 1024 and not re.match(rb"\0?(?:ID3|TAG|[\w ]{4}...\0)", rest, re.DOTALL)


def _direct(stream: BinaryIO) -> BinaryIO | bytes:
    """A real file's name, since libsndfile reads it faster by itself than through Python."""
    return stream if isinstance(stream, io.BytesIO) else os.fsencode(stream.name)


def _decoding(stream: BinaryIO, stack: ExitStack) -> _Decoding:
    header = stream.read(1024)
    unfinished = _runs_past_its_header(stream, header)
    stream.seek(0)
    try:
        # libsndfile can stop early in an MP3 whose length it has to guess, so FFmpeg gets those.
        known = header.startswith((b"RIFF", b"RF64", b"fLaC", b"OggS", b"FORM", b"NIST")) and not unfinished
        file = stack.enter_context(soundfile.SoundFile(_direct(stream))) if known else None
    except soundfile.LibsndfileError:
        file = None
    if file is not None:
        decoding = _by_soundfile(file)
    else:
        stream.seek(0)
        decoding = _by_ffmpeg(stream, stack, {"ignore_length": "1"} if unfinished else {})
    if unfinished:
        decoding.promised, decoding.damaged = 0, True
    if header.startswith(b"NIST") and (count := re.search(rb"sample_count -i (\d+)", header)):
        decoding.promised = int(count[1])
    return decoding


def _open(location: str | Path | io.BytesIO, stack: ExitStack) -> BinaryIO:
    if isinstance(location, io.BytesIO):
        return location
    if isinstance(location, Path) or not (is_pipe(location) or location == "-" or split_offset(location)[1]):
        file = stack.enter_context(open(os.path.abspath(location), "rb"))  # noqa: SIM115
        return file if file.seekable() else io.BytesIO(file.read())
    with open_input(location) as stream:
        if split_offset(location)[1] is None:
            return io.BytesIO(stream.read())
        header = stream.read(8)  # a WAV inside an archive ends where its header says
        return io.BytesIO(header + stream.read(int.from_bytes(header[4:], "little")))


def to_mono(block: Array, channel: int | None = None) -> Array:
    """Samples by channels, as integers or as floats in [-1, 1], to one channel on the 16-bit scale."""
    scale = FULL_SCALE / (np.iinfo(block.dtype).max + 1 if block.dtype.kind == "i" else 1)
    if channel is not None and channel >= block.shape[1]:
        raise InputError(f"it has no channel {channel}")
    chosen = range(block.shape[1]) if channel is None else [channel]
    mono = block[:, chosen[0]].astype(np.float32)
    for other in chosen[1:]:
        mono += block[:, other]
    if scale != len(chosen):
        mono *= scale / len(chosen)
    if block.dtype.kind == "f" and not np.isfinite(mono).all():
        raise InputError("some of its samples are not finite numbers")
    return mono


def resampled(parts: Iterable[Array], old_rate: int, new_rate: int) -> Iterator[Array]:
    if not LOWEST_RATE <= old_rate <= HIGHEST_RATE:
        raise InputError(f"its sample rate, {old_rate} Hz, is outside {LOWEST_RATE} to {HIGHEST_RATE} Hz")
    if old_rate == new_rate:
        yield from parts
        return
    import soxr

    resampler = soxr.ResampleStream(old_rate, new_rate, 1)
    yield from map(resampler.resample_chunk, parts)
    yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)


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


def read_audio(location: str | Path | io.BytesIO, rate: int | None = None, channel: int | None = None) -> Audio:
    """Decodes a file, resampled to `rate` if given, with its channels averaged unless one is chosen.

    A string is a `wav.scp` value and may be a command. A `Path` is always a file.
    """
    try:
        with ExitStack() as stack:
            decoding = _decoding(_open(location, stack), stack)
            found = 0

            def counted() -> Iterator[Array]:
                nonlocal found
                for block in decoding.blocks:
                    found += len(block)
                    if max(found, decoding.promised) > LONGEST_HOURS * 3600 * decoding.rate:
                        raise InputError(f"it is longer than {LONGEST_HOURS} hours: cut it into parts")
                    yield to_mono(block, channel)

            samples = _joined(resampled(counted(), decoding.rate, rate or decoding.rate))
    except (InputError, OSError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"cannot read {location}: {reason}") from None
    if decoding.damaged or found < decoding.promised:
        log.warning(
            "%s is cut short, or its header is wrong: using the %.2f s that it holds", location, found / decoding.rate
        )
    return Audio(samples, rate or decoding.rate, decoding.rate)


def audio_from_array(samples: Array, original_rate: int, rate: int) -> Audio:
    """From signed integers, or floats in [-1, 1]. Of two axes, the longer is time."""
    if samples.dtype.kind not in "if" or samples.ndim not in (1, 2) or not samples.size:
        raise InputError(
            "audio should be floats or signed integers on one or two axes, "
            f"not {samples.dtype} of shape {samples.shape}"
        )
    channels = samples.reshape(len(samples), -1)
    channels = channels.T if channels.shape[1] > len(channels) else channels
    if samples.dtype.itemsize > 2 and samples.dtype.kind == "i" and abs(samples).max() <= FULL_SCALE:
        channels = channels.clip(max=FULL_SCALE - 1).astype(np.int16)  # 16-bit values in a wider type, as from a list
    mono = (to_mono(channels[block]) for block in blocks(len(channels), _BLOCK))
    return Audio(_joined(resampled(mono, original_rate, rate)), rate, original_rate)
