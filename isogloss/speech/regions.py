"""From the network's log-odds to the stretches of a recording in which someone speaks."""

import numpy as np

from isogloss.arrays import Array

_STARTS_AT, _LASTS_TO = 3.0, -0.5  # log-odds: a stretch must reach the first, and runs as far as the second
_FEWEST_SURE_FRAMES = 6
_MARGIN_FRAMES, _WINDOW_MARGIN_FRAMES = 2, 5


def widened(marked: Array, frames: int) -> Array:
    """The frames that are within `frames` of a marked one."""
    totals, places = np.append(0, np.cumsum(marked)), np.arange(len(marked))
    return totals[np.minimum(places + frames + 1, len(marked))] > totals[np.maximum(places - frames, 0)]


def runs_holding(marked: Array, wanted: Array, fewest: int) -> Array:
    """The unbroken runs of marked frames that hold at least `fewest` wanted ones."""
    runs = np.cumsum(~marked)
    return marked & (np.bincount(runs, marked & wanted)[runs] >= fewest)


def spoken_frames(log_odds: Array) -> Array:
    return widened(runs_holding(log_odds > _LASTS_TO, log_odds > _STARTS_AT, _FEWEST_SURE_FRAMES), _MARGIN_FRAMES)


def speech_windows(spoken: Array, longest: int) -> list[Array]:
    """The numbers of the frames in or beside speech, in groups of `longest` at most.

    The recording is halved until they fit, so no group reaches from its first half into its second, unless it is all.
    """
    kept = np.flatnonzero(widened(spoken, _WINDOW_MARGIN_FRAMES))

    def within(start: int, end: int) -> list[Array]:
        if len(own := kept[slice(*np.searchsorted(kept, [start, end]))]) <= longest:
            return [own] * bool(len(own))
        return within(start, (start + end) // 2) + within((start + end) // 2, end)

    return within(0, len(spoken))
