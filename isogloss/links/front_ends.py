"""Front ends: from a recording to frames."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from isogloss.arrays import Array
from isogloss.errors import InputError
from isogloss.features.context import shifted_deltas, with_deltas
from isogloss.features.mfcc import dct_matrix, mel_bank
from isogloss.features.normalise import warped
from isogloss.features.prosody import contour
from isogloss.features.recording import SHIFT_SECONDS, Recording, recipe_framing
from isogloss.io.audio import HIGHEST_RATE
from isogloss.io.files import copy_file, read_json
from isogloss.links.base import Frames, Link, Role

LOWEST_HERTZ = 60
_USUAL_TOP_HERTZ = 8000
SDC_CEPSTRA = 7


def usual_top(rate: int) -> float:
    """Resamplers and codecs roll off just under half the rate, each in its own way."""
    return min(_USUAL_TOP_HERTZ, 0.95 * rate / 2)


class BeyondBandwidthError(InputError):
    """The front end reaches higher than the audio does."""


@dataclass
class FrontEnd(Link):
    role = Role.FRONT_END
    compressed: ClassVar[bool] = False  # whether its frames are stored at a byte a value
    takes_copies: ClassVar[bool] = True  # whether its systems also train on varied copies, if there are any
    highest_rate: ClassVar[int] = HIGHEST_RATE  # above which it hears no more
    cache: Path | None = field(init=False, default=None, repr=False, compare=False)  # for an encoder; recipes set it
    vad: str = field(default="sohn", kw_only=True)  # or energy, which is Kaldi's rule
    pitch: bool = field(default=False, kw_only=True)  # also track pitch, for prosodic contexts

    if TYPE_CHECKING:  # settings that a subclass puts in its own order
        filters: int = field(init=False)
        high: int = field(init=False)  # in Hz; 0 is as high as the audio allows, up to 8000

    @property
    def tables(self) -> tuple[str, ...]:
        return ("feats", "vad", "pitch") if self.pitch else ("feats", "vad")

    @property
    def pretrained(self) -> str:
        """The name of its pretrained encoder, if it has one. That is also its folder under `encoders/`."""
        return ""

    def attach(self, previous: Link | None, rate: int) -> None:
        if self.vad not in ("sohn", "energy"):
            raise InputError("vad should be sohn or energy")
        if self.high > rate / 2:
            raise BeyondBandwidthError(
                f"it reaches {self.high} Hz, and audio sampled at {rate} Hz ends at {rate / 2:g} Hz"
            )
        self.top = self.high or usual_top(rate)
        mel_bank(recipe_framing(rate), self.filters, LOWEST_HERTZ, self.top)

    def download_encoder(self) -> None:
        """Does the slow part of `fetch_encoder` beforehand, where the user can see its progress."""

    def drop_weights(self, encoders: Path) -> None:
        """Removes from a copy of the encoder whatever `open_family` can download."""

    def places(self, recording: Recording, frames: Frames) -> Array:
        """The frame of a trimmed recording that lies under each of those that it gave."""
        return np.arange(len(frames.values)) * recording.frames // len(frames.values)

    @classmethod
    def fetch_encoder(cls, links: Sequence[Self], own_folder: str, encoders: Path) -> None:
        """Stores what the links need of their encoder, from its makers or from the user's folder."""

    @classmethod
    def open_family(cls, links: Sequence[Self], encoders: Path) -> None:
        """Reads what `fetch_encoder` stored."""

    def copy_encoder(self, encoders: Path, target: Path) -> Any:
        """Returns its `config.json`, which says where it came from."""
        for path in sorted((encoders / self.pretrained).glob("[!.]*")):
            copy_file(path, target / self.pretrained / path.name)
        return read_json(encoders / self.pretrained / "config.json")

    @classmethod
    def apply_family(cls, links: Sequence[Self], value: Recording) -> list[Frames]:
        heard = (value.with_speech(value.loud) if link.vad == "energy" else value for link in links)
        return [link.with_pitch(link.apply(each), value) for link, each in zip(links, heard, strict=True)]

    def with_pitch(self, frames: Frames, recording: Recording) -> Frames:
        return replace(frames, pitch=recording.pitch) if self.pitch else frames

    def _log_mel(self, recording: Recording) -> Array:
        return recording.log_mel(self.filters, LOWEST_HERTZ, self.top)


@dataclass
class Filterbank(FrontEnd):
    """Log mel energies."""

    filters: int = 40
    high: int = 0

    def apply(self, value: Recording) -> Frames:
        return Frames(self._log_mel(value), value.speech)


@dataclass
class Cepstra(FrontEnd):
    """MFCC, counting the zeroth."""

    ceps: int = 13
    filters: int = 30
    high: int = 0

    def attach(self, previous: Link | None, rate: int) -> None:
        super().attach(previous, rate)
        self._dct = dct_matrix(self.filters, self.ceps)

    def apply(self, value: Recording) -> Frames:
        return Frames(self._log_mel(value) @ self._dct, value.speech)


def warp_features(frames: Frames, seconds: float = 3.0) -> Array:
    """Feature warping. Speech frames are ranked among speech frames only, and the others among themselves."""
    result = np.empty_like(frames.values)
    for kind in (frames.speech, ~frames.speech):
        result[kind] = warped(frames.values[kind], round(seconds / SHIFT_SECONDS) + 1)
    return result


@dataclass
class ShiftedDeltaCepstra(Cepstra):
    """The thesis's accent features: warped MFCC, then the 7-1-3-7 shifted deltas of the unwarped ones."""

    def attach(self, previous: Link | None, rate: int) -> None:
        super().attach(previous, rate)
        if self.ceps < SDC_CEPSTRA:
            raise InputError(f"shifted deltas need {SDC_CEPSTRA} coefficients or more")

    def apply(self, value: Recording) -> Frames:
        cepstra = super().apply(value)
        differences = 2 * shifted_deltas(cepstra.values[:, :SDC_CEPSTRA])
        return Frames(np.hstack([warp_features(cepstra), differences]), cepstra.speech)


@dataclass
class Prosodic(ShiftedDeltaCepstra):
    """The thesis's 53 values for voiced frames: shifted deltas of the warped MFCC, pitch, its slope, F1, its width."""

    def apply(self, value: Recording) -> Frames:
        from isogloss.features.lpc import first_formants

        cepstra, voiced = Cepstra.apply(self, value), value.speech & (value.pitch > 0)
        voiced = value.with_speech(voiced).speech
        formants = np.zeros((value.frames, 2), np.float32)
        formants[voiced] = first_formants(value.samples, value.framing, np.flatnonzero(voiced))
        slopes = 2 * shifted_deltas(warp_features(cepstra)[:, :SDC_CEPSTRA])
        pitch = with_deltas(contour(value.pitch)[:, None], order=1)
        return Frames(np.hstack([slopes, pitch, formants]), voiced)
