"""Finding recordings that are copies of each other, though re-encoded, resampled or trimmed.

After Haitsma and Kalker (2002), each frame gets 32 bits: whether the slope between two neighbouring bands is rising
over time. The bands are narrow enough to follow the harmonics, so two readings of one text have little in common.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from isogloss.arrays import Array
from isogloss.features.mfcc import floored_log, mel_bank
from isogloss.features.spectrum import Framing

RATE = 8000
_FRAMING = Framing(RATE, 128.0, 16.0, "hanning")
_STEP = 4  # frames between the two that are compared
_QUIET = 6.0  # nepers under the loud frames, where a codec keeps little
_FEWEST_FRAMES = 40  # that are loud in both
_MOST_WRONG = 0.24  # of the bits; unrelated sounds differ in half
_NEIGHBOURS = 3  # each frame is paired with so many others that have its bits, which keeps the search linear
_FRAMES_AT_ONCE = 10_000_000


def fingerprint(samples: Array) -> Array:
    """From samples at `RATE`. A quiet frame is 0."""
    energies = _FRAMING.spectra(samples, mel_bank(_FRAMING, 33, 300, 3000))
    if len(energies) <= _STEP:
        return np.zeros(0, np.uint32)
    slopes, level = np.diff(floored_log(energies), axis=1), floored_log(energies.sum(axis=1))
    bits = np.packbits(slopes[_STEP:] > slopes[:-_STEP], axis=1).view(np.uint32)[:, 0]
    return bits * (np.minimum(level[_STEP:], level[:-_STEP]) > np.percentile(level, 95) - _QUIET)


def _is_copy(one: Array, other: Array, offset: int) -> bool:
    """Whether they agree wherever they overlap, and that is half of the shorter. A shared jingle is not enough."""
    length = min(len(one) - max(offset, 0), len(other) - max(-offset, 0))
    first, second = one[max(offset, 0) :][:length], other[max(-offset, 0) :][:length]
    loud = (first != 0) & (second != 0)
    needed = max(_FEWEST_FRAMES, min(np.count_nonzero(one), np.count_nonzero(other)) / 2)
    return bool(loud.sum() >= needed and np.bitwise_count(first ^ second)[loud].mean() < 32 * _MOST_WRONG)


def _equal_frames(bits: Array) -> Iterator[tuple[Array, Array]]:
    """The places of pairs of frames with the same bits. A large corpus is taken a share of the values at a time."""
    shares = 1 + len(bits) // _FRAMES_AT_ONCE
    share_of = np.where(bits == 0, shares, bits % (2 * shares + 1) % shares).astype(np.min_scalar_type(shares))
    for share in range(shares):
        places = np.flatnonzero(share_of == share)
        places = places[np.argsort(bits[places], kind="stable")]
        ordered = bits[places]
        for distance in range(1, _NEIGHBOURS + 1):
            equal = np.flatnonzero(ordered[distance:] == ordered[:-distance])
            yield places[equal], places[equal + distance]


def copies(prints: Sequence[Array], sources: Array) -> Iterator[tuple[int, int]]:
    """The pairs that are copies, leaving out those of one source."""
    starts, found = np.cumsum([0, *map(len, prints)]), [np.zeros((0, 3), int)]
    for places in _equal_frames(np.concatenate([np.zeros(0, np.uint32), *prints])):
        one, other = np.searchsorted(starts, places, "right") - 1
        offsets = places[0] - starts[one] - (places[1] - starts[other])
        found.append(np.column_stack([one, other, offsets])[sources[one] != sources[other]])
    matched = set()
    for one, other, offset in np.unique(np.concatenate(found), axis=0).tolist():
        if (one, other) not in matched and _is_copy(prints[one], prints[other], offset):
            matched.add((one, other))
            yield one, other
