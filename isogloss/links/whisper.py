"""The frames of a Whisper encoder's layers, as a front end."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from isogloss.encoders.whisper.weights import DEPTHS, OWN, store_encoder
from isogloss.errors import InputError
from isogloss.extras import require_extra
from isogloss.features.recording import Recording
from isogloss.links.base import Frames, Link
from isogloss.links.front_ends import FrontEnd, usual_top


@dataclass
class Whisper(FrontEnd):
    """A layer of Whisper's encoder, in means of `stride` frames of 20 ms. It needs the extra `whisper`.

    `size` is tiny, base or small, or own for the weights in `--whisper-folder`.
    """

    compressed = True
    size: str = "small"
    layer: int = 8
    stride: int = 2

    @property
    def pretrained(self) -> str:
        return f"whisper-{self.size}"

    def attach(self, previous: Link | None, rate: int) -> None:
        if self.size not in DEPTHS:
            raise InputError(f"the size should be one of {', '.join(DEPTHS)}; {OWN} is for any --whisper-folder")
        if self.layer > DEPTHS[self.size]:
            raise InputError(f"whisper-{self.size} has {DEPTHS[self.size]} layers")
        if self.pitch or self.vad != "sohn":
            raise InputError("it has frames of its own length, and takes neither pitch nor vad")
        require_extra("whisper", "it")
        self.top = usual_top(rate)
        self.encoder: Any = None  # until `open_family`

    def family(self) -> Hashable:
        return self.size, self.stride

    @classmethod
    def fetch_encoder(cls, links: Sequence[Self], own_folder: str, encoders: Path) -> None:
        if links[0].size == OWN and not own_folder:
            raise InputError(f"whisper-{OWN} stands for your own weights: name their folder with --whisper-folder")
        store_encoder(links[0].size, own_folder, max(link.layer for link in links), encoders / links[0].pretrained)

    @classmethod
    def open_family(cls, links: Sequence[Self], encoders: Path) -> None:
        from isogloss.encoders.whisper.encoder import Encoder

        encoder = Encoder(encoders / links[0].pretrained, [link.layer for link in links])
        for link in links:
            link.encoder = encoder

    def apply(self, value: Recording) -> Frames:
        return self.apply_family([self], value)[0]

    @classmethod
    def apply_family(cls, links: Sequence[Self], value: Recording) -> list[Frames]:
        """Only the frames in speech are kept."""
        spoken = value.trimmed
        layers = links[0].encoder.frames(spoken.samples, spoken.framing.rate, links[0].stride, spoken.speech_at)
        return [Frames(layers[link.layer], np.ones(len(layers[link.layer]), bool)) for link in links]
