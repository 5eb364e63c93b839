"""FFmpeg's libraries, used as its command uses them: the same track, and on past any packet that they refuse."""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, groupby, islice
from typing import Any, BinaryIO

import av
import numpy as np

from isogloss.arrays import Array
from isogloss.errors import InputError
from isogloss.io.decoding.base import CUT_SHORT, DAMAGED, Decoding

_BLOCK = 1 << 18
_SLACK_SECONDS = 0.2  # lossy formats pad their ends
_LARGEST_AMR_PAUSE = 7  # bytes
_UNKNOWN = "it is not audio in a known format, or its header is damaged"
# FFmpeg estimates the length of other formats from their first bit rate, and for these a rate from the file's name.
_STATING_LENGTH = {"mov", "matroska", "avi", "asf", "flv", "caf", "w64", "flac", "ogg", "wv", "ape", "tta"}
_ALSO_SIGNED = {
    "wav", "aiff", "au", "nistsphere", "shn", "amr", "mp3", "aac", "ac3", "eac3", "dts", "mpeg", "mpegts", "mxf",
    "rm", "voc", "dss", "aa", "mpc", "mpc8", "tak", "dsf", "qcp", "ircam", "sox",
}  # fmt: skip
_FRAMES_TRIED = 100
_HEADERLESS = {"alaw", "mulaw", "s8", "u8", "s16le", "s16be", "u16le", "u16be", "sln"}


def _opened(stream: BinaryIO, options: dict[str, str]) -> Any:
    # Before PyAV 19, tags that are not UTF-8 are an error unless it is told otherwise.
    lenient: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.partition(".")[0]) < 19 else {}
    try:
        # A playlist under an audio file's name must not make FFmpeg open anything else.
        return av.open(stream, "r", options={"protocol_whitelist": "none", **options}, **lenient)
    except (av.FFmpegError, OSError):
        raise InputError(_UNKNOWN) from None


def _main_track(container: Any) -> Any:
    """The default track or, among equals, the first with the most channels."""
    if not container.streams.audio:
        raise InputError("it has no sound track")
    if not (tracks := [track for track in container.streams.audio if track.codec_context]):
        raise InputError("its sound is in a codec that FFmpeg cannot decode")
    default = av.stream.Disposition.default
    return max(tracks, key=lambda track: (bool(track.disposition & default), track.codec_context.layout.nb_channels))


def _has_frame_count(stream: BinaryIO) -> bool:
    """Whether an MP3 starts with a frame that gives its length, after any ID3 tag."""
    header = stream.read(10)
    tag = sum(byte << 7 * place for place, byte in enumerate(header[:5:-1])) if header.startswith(b"ID3") else 0
    stream.seek(tag)
    first = stream.read(80)
    stream.seek(0)
    return any(mark in first for mark in (b"Xing", b"Info", b"VBRI"))


class _Frames:
    """A track's frames, with a count of what was lost on the way."""

    def __init__(self, container: Any, track: Any) -> None:
        self._container, self._track = container, track
        self.refused = self.accepted = 0
        self.end = 0.0  # of the last packet of any track, in seconds
        self.gaps = 0.0  # the seconds that the track's time stamps jump over

    def _packets(self) -> Iterator[Any]:
        due = math.inf
        try:
            for packet in self._container.demux():
                is_own = packet.size and packet.stream is self._track
                if packet.pts is not None and packet.time_base:
                    start, end = (
                        float(at * packet.time_base) for at in (packet.pts, packet.pts + (packet.duration or 0))
                    )
                    self.end = max(self.end, end)
                    if is_own and packet.duration:
                        self.gaps, due = self.gaps + (start - due if start > due + _SLACK_SECONDS else 0), end
                if is_own:
                    yield packet
        except av.FFmpegError:
            self.refused += 1
        except IndexError:  # PyAV trips, at the end, over a track that began in the middle of the file
            pass

    def _pause(self) -> Any:
        rate = self._track.codec_context.sample_rate
        frame = av.AudioFrame.from_ndarray(np.zeros((1, rate // 50), np.float32), format="fltp", layout="mono")
        frame.sample_rate = rate
        return frame

    def __iter__(self) -> Iterator[Any]:
        codec = self._track.codec_context
        for packet in chain(self._packets(), [None]):
            try:
                yield from codec.decode(packet)
                self.accepted += 1
            except av.FFmpegError:
                content = bytes(packet or b"")
                if codec.name.startswith("amr") and 0 < len(content) <= _LARGEST_AMR_PAUSE:
                    yield self._pause()  # before version 9, FFmpeg refuses the frames that stand for a pause
                elif not content.startswith((b"ID3", b"TAG", b"APETAGEX", b"fLaC")):  # where files were joined
                    self.refused += 1


def _blocks(frames: Iterator[Any], rate: int) -> Iterator[Array]:
    """Joined files may differ in rate or channels."""
    for _, run in groupby(frames, lambda frame: (frame.sample_rate, frame.format.name, frame.layout.name)):
        # Packed, since PyAV cannot convert a frame of eight planes or more.
        to_float = av.AudioResampler("flt", rate=rate, frame_size=_BLOCK)
        for frame in chain(run, [None]):
            if frame:
                frame.pts = None
            yield from (each.to_ndarray().reshape(each.samples, -1) for each in to_float.resample(frame))


def decoding(stream: BinaryIO, stack: ExitStack, options: dict[str, str]) -> Decoding:
    stream.seek(0)
    counted = _has_frame_count(stream)
    container = stack.enter_context(_opened(stream, options))
    if (form := container.format.name.partition(",")[0]) in _HEADERLESS:
        raise InputError("it has no header to give its sample rate: convert it to WAV, with sox or ffmpeg")
    frames = _Frames(container, track := _main_track(container))
    decoded = iter(frames)
    if not (first := next(decoded, None)):
        raise InputError(_UNKNOWN if frames.refused else "it holds no samples")
    is_stated = form in _STATING_LENGTH or (form == "mp3" and counted)
    seconds = (container.duration or 0) / av.time_base - _SLACK_SECONDS if is_stated else 0

    def blocks() -> Iterator[Array]:
        yield from _blocks(chain([first], decoded), found.rate)
        if frames.refused > frames.accepted:
            raise InputError("most of it cannot be decoded")
        gaps = f"has gaps of {frames.gaps:.1f} s in its sound" * bool(frames.gaps)
        found.fault = found.fault or CUT_SHORT * (frames.end < seconds) or DAMAGED * bool(frames.refused) or gaps

    # Elsewhere the length may be a picture's, or span gaps in the sound.
    is_sound_alone = form in ("flac", "ogg", "mp3") and len(container.streams) == 1
    found = Decoding(
        track.codec_context.name, first.sample_rate, blocks(), max(0, int(seconds * first.sample_rate)) * is_sound_alone
    )
    return found


def has_sound(stream: BinaryIO) -> bool:
    """Whether a file of unknown kind is audio. FFmpeg will take almost any bytes for a format with no signature."""
    try:
        with _opened(stream, {}) as container:
            frames = _Frames(container, _main_track(container))
            is_signed = container.format.name.partition(",")[0] in _STATING_LENGTH | _ALSO_SIGNED
            seconds = sum(frame.samples / frame.sample_rate for frame in islice(frames, _FRAMES_TRIED))
            return is_signed and seconds > _SLACK_SECONDS and not frames.refused
    except InputError:
        return False
