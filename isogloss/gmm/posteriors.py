"""Kaldi's tables of posteriors: for each frame, some Gaussians and their weights."""

import math
import re
import struct
from dataclasses import dataclass

import numpy as np

from isogloss.arrays import Array
from isogloss.errors import InputError
from isogloss.gmm.diagonal import DiagonalGmm
from isogloss.io.objects import ObjectReader, ObjectWriter

_NUMBER = np.dtype([("size", "u1"), ("value", "<i4")])  # a float32 takes the same five bytes
_COUNT = struct.Struct("<xI").unpack_from


@dataclass(frozen=True)
class Posteriors:
    counts: Array  # how many Gaussians each frame has
    gaussians: Array
    weights: Array

    @property
    def size(self) -> int:
        return len(self.counts)

    @classmethod
    def of(cls, gmm: DiagonalGmm, frames: Array, most: int, least_weight: float) -> "Posteriors":
        """Each frame's `most` likeliest Gaussians, less those under `least_weight`, scaled to sum to 1."""
        parts, most = [], min(most, gmm.size)

        def lowest(scores: Array, best: Array) -> Array:
            return best + math.log(min(least_weight, 1)) if least_weight else np.partition(scores, -most)[:, -most]

        for *_, starts, owners, gaussians, shares in gmm.likely_components(frames, lowest):
            order = np.argsort((owners.astype(np.int64) << 32) - shares.view(np.int32))  # its bits sort as a share does
            gaussians, shares, ranks = gaussians[order], shares[order], np.arange(len(order)) - starts[owners]
            # As in Kaldi, a weight is first compared with the best one, and then with all that passed.
            kept = (shares > least_weight) & (ranks < most)
            kept &= shares >= least_weight * np.bincount(owners, shares * kept)[owners]
            kept[starts[:-1]] = True
            owners, shares = owners[kept], shares[kept]
            parts.append((np.bincount(owners), gaussians[kept], shares / np.bincount(owners, shares)[owners]))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def sums(self, gmm: DiagonalGmm, frames: Array) -> Array:
        """As `gmm.moments` of order 1 would give with these posteriors."""
        from scipy.sparse import csc_array

        if frames.shape != (self.size, gmm.dim) or self.gaussians.max(initial=0) >= gmm.size:
            raise InputError(
                f"features of shape {frames.shape} and posteriors for {self.size} frames do not fit each other, "
                f"or a model with {gmm.size} Gaussians of {gmm.dim} dimensions"
            )
        shares = csc_array((self.weights, self.gaussians, np.append(0, self.counts.cumsum())), (gmm.size, self.size))
        return np.asarray(shares @ np.column_stack([np.ones(len(frames), np.float32), frames - gmm.centre]), float)

    @classmethod
    def read(cls, reader: ObjectReader) -> "Posteriors":
        found = cls._from_binary(reader) if reader.binary else cls._from_text(reader.line())
        if not (np.isfinite(found.weights).all() and (found.gaussians >= 0).all()):
            raise InputError("its posteriors are damaged")
        return found

    @classmethod
    def _from_binary(cls, reader: ObjectReader) -> "Posteriors":
        """Only its count tells where a frame ends. Each frame to come has one, so that many can be read ahead."""
        content, heads, end, step = bytearray(), [], 0, _NUMBER.itemsize
        for left in range(reader.count(), 0, -1):
            if end >= len(content):
                content += reader.raw(end + step * left - len(content))
            heads.append(end)
            end += step + 2 * step * _COUNT(content, end)[0]
        content += reader.raw(end - len(content))
        numbers, places = np.frombuffer(content, _NUMBER), np.array(heads, int) // step
        if (numbers["size"] != 4).any():
            raise InputError("its posteriors are damaged")
        pairs = np.delete(numbers["value"], places)
        return cls(numbers["value"][places].astype(int), pairs[::2].copy(), pairs[1::2].copy().view("<f4"))

    @classmethod
    def _from_text(cls, line: bytes) -> "Posteriors":
        frames = [frame.split() for frame in re.findall(rb"\[([^][]*)\]", line)]
        try:
            if re.sub(rb"\[[^][]*\]", b"", line).strip() or any(len(frame) % 2 for frame in frames):
                raise ValueError
            words = [word for frame in frames for word in frame]
            gaussians, weights = np.array(list(map(int, words[::2])), np.int32), np.array(words[1::2], np.float32)
        except (ValueError, OverflowError):
            raise InputError("it does not hold posteriors, such as [ 2 0.9 7 0.1 ] for each frame") from None
        return cls(np.array([len(frame) // 2 for frame in frames], int), gaussians, weights)


def write_posteriors(writer: ObjectWriter, posteriors: Posteriors) -> None:
    counts, starts = posteriors.counts, posteriors.counts.cumsum() - posteriors.counts
    if not writer.binary:
        pairs = [
            f"{gaussian} {weight:.7g} "
            for gaussian, weight in zip(posteriors.gaussians, posteriors.weights, strict=True)
        ]
        frames = (
            "[ " + "".join(pairs[start : start + count]) + "] " for start, count in zip(starts, counts, strict=True)
        )
        writer.write(f"{''.join(frames)}\n".encode())
        return
    values = np.column_stack([posteriors.gaussians.astype("<i4"), posteriors.weights.astype("<f4").view("<i4")])
    numbers = np.full(1 + len(counts) + values.size, np.array((4, len(counts)), _NUMBER))
    numbers["value"][1:] = np.insert(values.ravel(), 2 * starts, counts)
    writer.write(numbers.tobytes())
