"""The frames of a Whisper encoder's layers, as a front end."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from isogloss.arrays import Array
from isogloss.encoders.whisper.weights import OWN, RELEASES, WEIGHTS, download_for_recipe, store_encoder
from isogloss.errors import InputError
from isogloss.extras import require_extra
from isogloss.features.recording import SHIFT_SECONDS, Recording
from isogloss.links.base import Frames, Link
from isogloss.links.front_ends import FrontEnd, usual_top
from isogloss.parallel import ordered_map
from isogloss.speech.regions import speech_windows

_MOST_SECONDS = 400  # of windows for one utterance


@dataclass
class Whisper(FrontEnd):
    """A layer of Whisper's encoder, in means of `stride` frames of 20 ms.

    `size` is tiny, base, small or large (large-v3-turbo), or own for the weights in `--whisper-folder`. With `window`,
    only the speech is encoded, at most that many seconds at a time, and recipes keep the frames in the cache. Without,
    it hears 30 s with their pauses. `bits` is 32, or 8 for products that are over twice as quick on a CPU.
    """

    compressed = True
    size: str = "small"
    layer: int = 8
    stride: int = 2
    window: int = 0
    bits: int = 32

    @property
    def pretrained(self) -> str:
        return f"whisper-{self.size}"

    def attach(self, previous: Link | None, rate: int) -> None:
        if self.size not in RELEASES:
            raise InputError(f"the size should be one of {', '.join(RELEASES)}; {OWN} is for any --whisper-folder")
        if self.layer > RELEASES[self.size].depth:
            raise InputError(f"whisper-{self.size} has {RELEASES[self.size].depth} layers")
        if self.bits not in (8, 32) or self.window >= 30:
            raise InputError("bits should be 8 or 32, and the window under 30 s")
        if self.pitch or self.vad != "sohn":
            raise InputError("it has frames of its own length, and takes neither pitch nor vad")
        require_extra("whisper", "it")
        self.top = usual_top(rate)
        self.encoder: Any = None  # until `open_family`

    def family(self) -> Hashable:
        return self.size, self.stride, self.window, self.bits

    def download_encoder(self) -> None:
        if self.size != OWN:
            download_for_recipe(self.size)

    def drop_weights(self, encoders: Path) -> None:
        (encoders / self.pretrained / WEIGHTS).unlink()

    @classmethod
    def fetch_encoder(cls, links: Sequence[Self], own_folder: str, encoders: Path) -> None:
        if links[0].size == OWN and not own_folder:
            raise InputError(f"whisper-{OWN} stands for your own weights: name their folder with --whisper-folder")
        store_encoder(links[0].size, own_folder, max(link.layer for link in links), encoders / links[0].pretrained)

    @classmethod
    def open_family(cls, links: Sequence[Self], encoders: Path) -> None:
        from isogloss.encoders.whisper.encoder import Encoder

        encoder = Encoder(encoders / links[0].pretrained, [link.layer for link in links], links[0].bits)
        for link in links:
            link.encoder = encoder

    def apply(self, value: Recording) -> Frames:
        return self.apply_family([self], value)[0]

    def _windows(self, recording: Recording) -> tuple[Recording, list[tuple[Array, Array]]]:
        """The recording to encode and, for each window, its frames and the frame under each of the encoder's.

        The latter are numbered as in `recording`, and may lie outside it.
        """
        from isogloss.encoders.whisper.encoder import FRAME_SECONDS, spread

        longest, (whole, first) = int(self.window / SHIFT_SECONDS), recording.context or (recording, 0)
        if len(windows := speech_windows(whole.spoken, longest)) == 1:
            whole, first, windows = recording, 0, speech_windows(recording.spoken, longest)
        step = self.stride * FRAME_SECONDS * whole.framing.rate / whole.framing.shift
        found = [(own, own[np.arange(step / 2, len(own) - step / 2, step).astype(int)] - first) for own in windows]
        inside = [each for each in found if ((each[1] >= 0) & (each[1] < recording.frames)).any()]
        return whole, spread(inside, math.ceil(_MOST_SECONDS / self.window))

    def places(self, recording: Recording, frames: Frames) -> Array:
        if not self.window:  # its frames are spread evenly over the speech
            speech = np.flatnonzero(recording.speech)
            return speech[np.arange(len(frames.values)) * len(speech) // len(frames.values)]
        places = np.concatenate([own for _, own in self._windows(recording.trimmed)[1]])
        return places[(places >= 0) & (places < recording.trimmed.frames)]

    def _speech_only(self, recording: Recording) -> dict[int, Array]:
        whole, windows = self._windows(recording)
        shifts = whole.samples[: whole.frames * whole.framing.shift].reshape(whole.frames, -1)

        def encoded(window: tuple[Array, Array]) -> list[Array]:
            own, places = window
            if (key := (self.encoder, self.stride, own.tobytes())) not in whole.encoded:
                samples = shifts[own].ravel()
                whole.encoded[key] = self.encoder.window(samples, whole.framing.rate, self.stride, self.cache)
            rows = np.flatnonzero((places >= 0) & (places < recording.frames))
            return [frames.take(rows, axis=0, mode="clip") for frames in whole.encoded[key]]

        parts = zip(*ordered_map(encoded, windows), strict=True)
        return {layer: np.vstack(own, dtype=np.float32) for layer, own in zip(self.encoder.layers, parts, strict=True)}

    @classmethod
    def apply_family(cls, links: Sequence[Self], value: Recording) -> list[Frames]:
        """Only the frames in speech are kept."""
        spoken, first = value.trimmed, links[0]
        if first.window:
            layers = first._speech_only(spoken)
        else:
            layers = first.encoder.frames(spoken.samples, spoken.framing.rate, first.stride, spoken.speech_at)
        return [Frames(layers[link.layer], np.ones(len(layers[link.layer]), bool)) for link in links]
