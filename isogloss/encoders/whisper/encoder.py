"""From samples to the frames of some of Whisper's layers."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from isogloss.arrays import Array, blocks
from isogloss.devices import device_name
from isogloss.encoders.cache import cached
from isogloss.encoders.whisper.graph import Graph
from isogloss.encoders.whisper.spectrogram import HOP, RATE, log_mel
from isogloss.encoders.whisper.weights import stored_encoder
from isogloss.errors import InputError
from isogloss.io.audio import resample
from isogloss.parallel import ordered_map

Part = TypeVar("Part")

FRAME_SAMPLES = 2 * HOP
FRAME_SECONDS = FRAME_SAMPLES / RATE
MOST_WINDOWS = 10
_LEVEL = 0.05  # the deviation that each window is scaled to, so that the recording level cannot matter
_USUAL_SECONDS = 4  # a much shorter window is repeated up to this, since frames depend on their window's length
_CACHE_VERSION = 1  # of all that this package does to a window


def spread(parts: Sequence[Part], most: int) -> list[Part]:
    """Of a long recording, a few windows spread over its speech stand for the whole."""
    if not parts:
        raise InputError("it has too little speech")
    return [parts[place] for place in np.linspace(0, len(parts) - 1, min(len(parts), most)).round().astype(int)]


def _levelled(samples: Array, rate: int) -> Array:
    window = resample(samples, rate, RATE)
    window = window - window.mean()
    return window * np.float32(_LEVEL / (window.std() + 1e-3))


class Encoder:
    def __init__(self, folder: Path, layers: Sequence[int], bits: int = 32) -> None:
        """Layer n is the output of the nth transformer block."""
        self.layers = sorted(set(layers))
        config, tensors = stored_encoder(folder, self.layers[-1])
        self._name = f"{config.get('revision')} {bits} {device_name()} {_CACHE_VERSION}"
        try:
            self._filters = tensors["conv1.weight"].shape[1]
            self._positions = tensors["embed_positions.weight"].astype(np.float32)
            self._session = Graph(tensors, bits == 8).session(self.layers, config["encoder_attention_heads"])
        except KeyError as name:
            raise InputError(f"the weights in {folder} lack {name}, so they are not a Whisper encoder's") from None

    def _encoded(self, samples: Array, rate: int, stride: int) -> list[Array]:
        window, size = _levelled(samples, rate), FRAME_SAMPLES * stride
        count = max(1, len(window) // size)
        repeats = max(1, min(round(_USUAL_SECONDS * RATE / (count * size)), len(self._positions) // (count * stride)))
        layers = self(np.tile(np.resize(window, count * size), repeats))
        return [frames.reshape(repeats, count, stride, -1).mean(axis=(0, 2)).astype(np.float16) for frames in layers]

    def window(self, samples: Array, rate: int, stride: int, cache: Path | None = None) -> list[Array]:
        """Each layer's frames for one window of speech, as means of `stride` frames."""
        encode = partial(self._encoded, samples, rate, stride)
        return cached(cache, f"{self._name} {rate} {stride}", samples, self.layers, encode) if cache else encode()

    def _windows(self, samples: int, rate: int) -> list[slice]:
        """Even parts, none longer than the encoder has positions for, which is 30 s."""
        count = math.ceil(samples / ((len(self._positions) - 1) * FRAME_SECONDS * rate))
        return blocks(samples, math.ceil(samples / count))

    def frames(self, samples: Array, rate: int, stride: int, wanted: Callable[[Array], Array]) -> dict[int, Array]:
        """Each layer's frames at the times, in seconds, that are `wanted`. Pauses are encoded too."""

        def kept(part: slice) -> Array:
            count = max(1, (part.stop - part.start) * RATE // rate // (FRAME_SAMPLES * stride))
            return np.flatnonzero(wanted(part.start / rate + (np.arange(count) + 0.5) * stride * FRAME_SECONDS))

        def encoded(part: slice) -> list[Array]:
            rows = stride * kept(part)
            return [
                frames.take(rows + np.arange(stride)[:, None], axis=0, mode="clip").mean(axis=0)
                for frames in self(_levelled(samples[part], rate))
            ]

        spoken = [part for part in self._windows(len(samples), rate) if len(kept(part))]
        parts = zip(*ordered_map(encoded, spread(spoken, MOST_WINDOWS)), strict=True)
        return dict(zip(self.layers, map(np.concatenate, parts), strict=True))

    def __call__(self, window: Array) -> list[Array]:
        """Each layer's frames, from one window of samples in [-1, 1] at 16 kHz."""
        mel = log_mel(window, self._filters)
        inputs = {"mel": mel[None], "positions": self._positions[: (mel.shape[1] + 1) // 2]}
        return [frames[0] for frames in self._session.run(None, inputs)]
