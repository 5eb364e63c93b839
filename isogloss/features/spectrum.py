"""Short-time power spectra, framed and windowed as Kaldi does."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from isogloss.arrays import Array, blocks
from isogloss.errors import InputError

WINDOWS = {
    "povey": lambda length: np.hanning(length) ** 0.85,
    "hamming": np.hamming,
    "hanning": np.hanning,
    "blackman": np.blackman,
    "sine": lambda length: np.sqrt(np.hanning(length)),
    "rectangular": np.ones,
}
_FRAMES_IN_CACHE = 192


@dataclass(frozen=True)
class Framing:
    rate: int
    length_ms: float = 25.0
    shift_ms: float = 10.0
    window: str = "povey"
    preemphasis: float = 0.97
    remove_dc: bool = True
    power_of_two: bool = True

    def __post_init__(self) -> None:
        if self.length < 2 or self.shift < 1:
            raise InputError(f"frames of {self.length_ms} ms every {self.shift_ms} ms are too short at {self.rate} Hz")

    @cached_property
    def length(self) -> int:
        return int(self.rate * self.length_ms / 1000)

    @cached_property
    def shift(self) -> int:
        return int(self.rate * self.shift_ms / 1000)

    @cached_property
    def fft_size(self) -> int:
        return 1 << (self.length - 1).bit_length() if self.power_of_two else self.length

    @cached_property
    def frequencies(self) -> Array:
        return np.fft.rfftfreq(self.fft_size, 1 / self.rate)

    @cached_property
    def _padded_window(self) -> Array:
        # numpy keeps to float32, and is eight times faster, only when it scales its FFT. This undoes the scale.
        window = np.zeros(self.fft_size, np.float32)
        window[: self.length] = WINDOWS[self.window](self.length) * self.fft_size
        return window

    def count(self, samples: int) -> int:
        return max(0, 1 + (samples - self.length) // self.shift)

    def samples_of(self, samples: Array, frames: slice) -> Array:
        return samples[frames.start * self.shift : (frames.stop - 1) * self.shift + self.length]

    def with_edges(self, samples: Array) -> Array:
        """Samples mirrored at both ends so that frames are centred, as with Kaldi's `--snip-edges=false`."""
        count = (len(samples) + self.shift // 2) // self.shift
        if not count:
            return samples[:0]
        padded = np.pad(samples, self.length, "symmetric")[self.length + self.shift // 2 - self.length // 2 :]
        return padded[: (count - 1) * self.shift + self.length]

    def spectra(self, samples: Array) -> Iterator[tuple[Array, Array]]:
        """Blocks of power spectra, each with its frames' energies before pre-emphasis and windowing."""
        count = self.count(len(samples))
        if not count:
            return
        frames = sliding_window_view(samples, self.length)[:: self.shift]
        # Whole padded rows are contiguous, so each step below is one flat loop.
        raw = np.zeros((min(count, _FRAMES_IN_CACHE), self.fft_size), np.float32)
        shaped = np.zeros_like(raw)
        averaging = np.full(self.length, 1 / self.length, np.float32)
        for block in blocks(count, _FRAMES_IN_CACHE):
            centred, emphasised = raw[: block.stop - block.start], shaped[: block.stop - block.start]
            used = centred[:, : self.length]
            used[:] = frames[block]
            if self.remove_dc:
                used -= (used @ averaging)[:, None]
            energy = np.vecdot(used, used)
            np.multiply(centred.ravel()[:-1], -self.preemphasis, out=emphasised.ravel()[1:])
            emphasised[:, 0] = -self.preemphasis * centred[:, 0]
            emphasised += centred
            emphasised *= self._padded_window
            squares = np.fft.rfft(emphasised, norm="forward").view(np.float32)
            squares *= squares
            flat = squares.ravel()
            yield (flat[::2] + flat[1::2]).reshape(len(squares), -1), energy
