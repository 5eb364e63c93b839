"""The shape of a pitch track."""

import numpy as np

from isogloss.arrays import Array

SEGMENT_FRAMES = 100
_USUAL_HERTZ = 150


def contour(pitch: Array) -> Array:
    """The track with straight lines across its unvoiced frames."""
    voiced = np.flatnonzero(pitch)
    if not len(voiced):
        return np.full(len(pitch), _USUAL_HERTZ, np.float32)
    return np.interp(np.arange(len(pitch)), voiced, pitch[voiced]).astype(np.float32)


def tilts(pitch: Array) -> Array:
    """For each segment: the tilts of amplitude and of duration about its peak, and the peak less the valley in Hz.

    The rise runs from the lowest point before the peak, and the fall to the lowest after it.
    """
    segments = np.pad(contour(pitch), (0, -len(pitch) % SEGMENT_FRAMES), "edge").reshape(-1, SEGMENT_FRAMES)
    rows, time, peak = np.arange(len(segments)), np.arange(SEGMENT_FRAMES), segments.argmax(axis=1)
    start = np.where(time <= peak[:, None], segments, np.inf).argmin(axis=1)
    end = np.where(time >= peak[:, None], segments, np.inf).argmin(axis=1)
    rise, fall = (segments[rows, peak] - segments[rows, foot] for foot in (start, end))

    def tilt(up: Array, down: Array) -> Array:
        return (up - down) / np.maximum(up + down, 1e-6)

    return np.column_stack([tilt(rise, fall), tilt(peak - start, end - peak), np.maximum(rise, fall)]).astype(
        np.float32
    )
