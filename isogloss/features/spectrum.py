"""Short-time power spectra, framed and windowed as Kaldi does."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from isogloss.arrays import Array, blocks, row_by_row
from isogloss.errors import InputError

WINDOWS: dict[str, Callable[[int], Array]] = {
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

    @cached_property
    def _averaging(self) -> Array:
        return np.full(self.length, 1 / self.length, np.float32)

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

    def _framed(self, samples: Array) -> Array:
        step = samples.itemsize
        samples = np.ascontiguousarray(samples)
        shape = self.count(len(samples)), self.length
        return np.ndarray(shape, samples.dtype, samples.data.toreadonly(), strides=(self.shift * step, step))

    def energies(self, samples: Array) -> Array:
        """Each frame's energy before pre-emphasis and windowing."""
        frames = self._framed(samples)
        energies = np.vecdot(frames, frames)
        if self.remove_dc:
            means = np.vecdot(frames, self._averaging)
            offsets = self.length * means**2
            energies -= offsets
            # Where the offset is most of a frame, that subtraction has lost its precision.
            for frame in np.flatnonzero(offsets > 10 * energies):
                energies[frame] = np.square(frames[frame] - means[frame]).sum()
        return energies

    @row_by_row()
    def spectra(self, samples: Array, weights: Array | None = None) -> Array:
        """Each frame's power spectrum, times `weights` (bins by filters) if given."""
        count, bins = self.count(len(samples)), len(self.frequencies)
        columns = bins if weights is None else weights.shape[1]
        if weights is not None:
            # Real and imaginary parts are squared where they lie, and the product sums them. It is fastest
            # without the bins that no filter uses, and with a multiple of eight columns.
            used = np.flatnonzero(weights)[-1] // columns + 1
            doubled = np.zeros((used, 2, columns + -columns % 8), np.float32)
            doubled[:, :, :columns] = weights[:used, None]
            weights = doubled.reshape(2 * used, -1)
        result = np.empty((count, bins if weights is None else weights.shape[1]), np.float32)
        padded = np.zeros((min(count, _FRAMES_IN_CACHE), self.fft_size), np.float32)
        transformed: Array = np.empty((len(padded), bins), np.complex64)
        frames = self._framed(samples)
        # Frames overlap, so pre-emphasis is done once on the signal. Only a frame's first sample differs.
        emphasised = np.zeros(len(padded) * self.shift + self.length, np.float32)
        emphasised_frames = self._framed(emphasised)
        for block in blocks(count, _FRAMES_IN_CACHE):
            part, rows = self.samples_of(samples, block), padded[: block.stop - block.start]
            means = np.vecdot(frames[block], self._averaging) if self.remove_dc else np.zeros(len(rows), np.float32)
            np.multiply(part[:-1], -self.preemphasis, out=emphasised[1 : len(part)])
            emphasised[1 : len(part)] += part[1:]
            np.subtract(
                emphasised_frames[: len(rows)], (1 - self.preemphasis) * means[:, None], out=rows[:, : self.length]
            )
            rows[:, 0] = (1 - self.preemphasis) * (frames[block, 0] - means)
            rows *= self._padded_window
            squares = np.fft.rfft(rows, norm="forward", out=transformed[: len(rows)]).view(np.float32)
            squares *= squares
            if weights is None:
                np.add(squares.ravel()[::2], squares.ravel()[1::2], out=result[block].ravel())
            else:
                np.matmul(squares[:, : len(weights)], weights, out=result[block])
        return result[:, :columns]
