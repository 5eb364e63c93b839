"""The forms in which a program hands over audio: a path, a file's bytes, an open file, or an array of samples."""

import io
import numbers
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import ArrayLike

from isogloss.arrays import Array, blocks
from isogloss.errors import InputError
from isogloss.io.audio import Audio, Result, Stream, is_one_sound, levels_of, stream_audio

GivenAudio = str | os.PathLike[str] | bytes | BinaryIO | ArrayLike

_BLOCK = 1 << 18
_LOUDEST_FLOAT = 16  # decoders and filters overshoot 1
_MOST_CHANNELS = 64


def _by_channels(samples: Array) -> Array:
    """Of two axes, the longer is time. With time last, the rows may be a batch of clips, which must not be mixed."""
    channels = samples.reshape(len(samples), -1)
    if min(channels.shape) > _MOST_CHANNELS or (
        channels.shape[1] > len(channels) and not is_one_sound(levels_of(channels[:, : 1 << 22]))
    ):
        raise InputError(
            f"an array of shape {samples.shape} seems to hold {len(samples)} different clips: classify each by itself. "
            "If they are the channels of one recording, give their mean"
        )
    return channels.T if channels.shape[1] > len(channels) else channels


def _full_scale(samples: Array) -> tuple[float, float]:
    """The value of silence, and the range about it. A wide type may hold narrower samples, as from a list."""
    if samples.dtype.kind in "iu" and samples.dtype.itemsize <= 2:
        half = 2.0 ** (8 * samples.dtype.itemsize - 1)
        return half * (samples.dtype.kind == "u"), half
    peak = max(-float(samples.min()), float(samples.max()))
    if samples.dtype.kind == "f" and peak <= _LOUDEST_FLOAT:
        return 0, 1
    return 0, next((2.0**bits for bits in (15, 23, 31) if peak <= 2**bits), peak)


def _from_array(given: Any, original_rate: Any, rate: int, channel: int | None) -> Stream:
    try:
        samples = np.asarray(given)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"audio should be one clip, whose samples make an array, and this does not: {error}") from None
    if samples.dtype.kind not in "iuf" or samples.ndim not in (1, 2):
        raise InputError(
            "audio should be one path, one file's bytes, one open file, or numbers on one or two axes, "
            f"not {type(given).__name__} with {samples.dtype} values of shape {samples.shape}"
        )
    if not samples.size:
        raise InputError("it holds no samples")
    if original_rate is None:
        raise InputError("an array needs its sample rate: classify(samples, rate=16000)")
    if not isinstance(original_rate, numbers.Real) or not float(original_rate).is_integer():
        raise InputError(f"the sample rate should be a whole number of Hz, such as 16000, not {original_rate!r}")
    channels, (centre, scale) = _by_channels(samples), _full_scale(samples)
    parts = ((channels[block].astype(np.float32) - centre) / scale for block in blocks(len(channels), _BLOCK))
    return Stream.of(parts, int(float(original_rate)), rate, channel)


def stream_given(
    given: GivenAudio, original_rate: int | None, rate: int, channel: int | None, use: Callable[[Stream], Result]
) -> Result:
    """At `rate`. Only an array needs its `original_rate`, since a file gives its own."""
    if channel is not None and not (isinstance(channel, numbers.Integral) and channel >= 0):
        raise InputError(f"the channel should be a number from 0, not {channel!r}")
    if isinstance(given, str | os.PathLike):
        return stream_audio(Path(given), rate, channel, use)
    if hasattr(given, "read"):
        if isinstance(given, io.TextIOBase) or getattr(given, "closed", False):
            raise InputError("the file should be open, and in binary: open(path, 'rb')")
        name, given = getattr(given, "name", None), given.read()
    else:
        name = None
    if not isinstance(given, bytes | bytearray | memoryview):
        return use(_from_array(given, original_rate, rate, channel))
    if not len(given):
        raise InputError("there are no bytes to read: if it is an open file, go back to its start with seek(0)")
    stream = io.BytesIO(given)
    if isinstance(name, str):
        stream.name = name
    try:
        return stream_audio(stream, rate, channel, use)
    except InputError as error:
        advice = ". Bytes are read as a whole file: give bare 16-bit samples as numpy.frombuffer(data, 'int16')"
        raise InputError(f"{error}{advice if original_rate else ''}") from None


def given_audio(given: GivenAudio, original_rate: int | None, rate: int, channel: int | None = None) -> Audio:
    return stream_given(given, original_rate, rate, channel, Stream.whole)
