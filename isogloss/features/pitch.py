"""Talkin's RAPT pitch tracker (1995): peaks of a normalised cross-correlation, joined by dynamic programming.

The constants are the paper's. Its coarse and fine passes are one here: all lags at 8 kHz by FFT, then interpolation.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from isogloss.arrays import Array, blocks
from isogloss.features.lpc import autocorrelated, predictors
from isogloss.features.spectrum import Framing
from isogloss.io.audio import resample

LOWEST_HERTZ, HIGHEST_HERTZ = 50, 500
_RATE = 8000
_WINDOW, _SHORTEST_LAG, _LONGEST_LAG = 60, _RATE // HIGHEST_HERTZ, _RATE // LOWEST_HERTZ
_SPAN = _WINDOW + _LONGEST_LAG + 1
_CHANGE_WINDOW, _CHANGE_GAP, _LPC_ORDER = 240, 160, 10
_CANDIDATES = 8
_PEAK_SHARE, _LAG_WEIGHT, _JUMP_WEIGHT, _OCTAVE_COST = 0.3, 0.3, 0.02, 0.35
_SWITCH_COST, _LEVEL_WEIGHT, _SPECTRUM_WEIGHT = 0.005, 0.5, 0.5
_QUIET = 10_000.0  # keeps faint noise from correlating well
_USUAL_LEVEL = 2000.0  # the root mean square that the constants suit
_FRAMES_PER_BLOCK = 512
_ENERGY_WINDOWS = (np.tri(_SPAN, _LONGEST_LAG + 2) - np.tri(_SPAN, _LONGEST_LAG + 2, -_WINDOW)).astype(np.float32)
_NEVER = np.float32(1e6)


def _correlations(spans: Array) -> Array:
    """The normalised cross-correlation of each span's first window with its later ones, by lag."""
    spans = spans - spans[:, :_WINDOW].mean(axis=1, keepdims=True)
    whole, first = (np.fft.rfft(part, 256, norm="ortho") for part in (spans, spans[:, :_WINDOW]))
    products = 16 * np.fft.irfft(whole * first.conj(), norm="ortho")[:, : _LONGEST_LAG + 2]
    energies = (spans * spans) @ _ENERGY_WINDOWS
    return products / np.sqrt(_QUIET + energies[:, :1] * energies)


def _candidates(correlations: Array) -> tuple[Array, Array]:
    """Each frame's highest peaks, as lags and heights. A frame with too few has heights of 0."""
    before, at, after = (correlations[:, _SHORTEST_LAG + step : _LONGEST_LAG + 1 + step] for step in (-1, 0, 1))
    peaks = at * ((at > before) & (at >= after) & (at > _PEAK_SHARE * at.max(axis=1, keepdims=True)))
    rows = np.arange(len(peaks))[:, None]
    places = np.argpartition(
        peaks * np.linspace(-1, _LAG_WEIGHT - 1, peaks.shape[1], dtype=np.float32), _CANDIDATES, axis=1
    )[:, :_CANDIDATES]
    left, top, right = before[rows, places], at[rows, places], after[rows, places]
    offsets = (0.5 * (left - right) / np.minimum(left - 2 * top + right, -1e-9)).clip(-0.5, 0.5)
    heights = np.where(peaks[rows, places] > 0, top - 0.25 * (left - right) * offsets, 0)
    return (_SHORTEST_LAG + places + offsets).astype(np.float32), heights


def _switch_costs(earlier: Array, later: Array) -> tuple[Array, Array]:
    """What it costs to start and to stop voicing: little where the level rises or falls, or the spectrum changes."""
    window = np.hanning(_CHANGE_WINDOW).astype(np.float32)
    levels, autocorrelations = [], []
    for frames in (earlier, later):
        shaped = (frames[:, 1:] - np.float32(0.4) * frames[:, :-1]) * window
        lagged = autocorrelated(shaped, _LPC_ORDER)
        lagged[0] = 1.001 * lagged[0] + 1
        levels.append(np.sqrt((frames[:, 1:] ** 2) @ window**2 + 1))
        autocorrelations.append(lagged)
    filters, errors = predictors(np.hstack(autocorrelations))
    old, new_errors = filters[:, : len(earlier)], errors[len(earlier) :]
    # Itakura's distortion: how much worse the earlier window's predictor is than the later one's own.
    mismatch = sum(
        (2 - (lag == 0)) * autocorrelations[1][lag] * (old[lag:] * old[: len(old) - lag]).sum(axis=0)
        for lag in range(len(old))
    )
    fixed = _SWITCH_COST + _SPECTRUM_WEIGHT * 0.2 / (np.maximum(mismatch / new_errors, 1) - 0.8)
    rise = levels[1] / levels[0]
    return fixed + _LEVEL_WEIGHT / rise, fixed + _LEVEL_WEIGHT * rise


def _step_costs(
    lags: Array, heights: Array, before: Array, switches: tuple[Array, Array], step_seconds: float
) -> Array:
    """Frames by states by the previous frame's states. The last state is unvoiced."""
    costs = np.zeros((len(lags), _CANDIDATES + 1, _CANDIDATES + 1), np.float32)
    jumps = abs(np.log(lags)[:, :, None] - np.log(before)[:, None])
    costs[:, :-1, :-1] = (
        _JUMP_WEIGHT / step_seconds * np.minimum(jumps, _OCTAVE_COST + abs(jumps - np.float32(np.log(2))))
    )
    costs[:, :-1, -1], costs[:, -1, :-1] = switches[0][:, None], switches[1][:, None]
    costs[:, :-1] += np.where(heights > 0, 1 - heights * (1 - _LAG_WEIGHT * lags / _LONGEST_LAG), _NEVER)[:, :, None]
    costs[:, -1] += heights.max(axis=1, keepdims=True)
    return costs


def _prepared(samples: Array, framing: Framing) -> tuple[Array, Array]:
    """The signal at the tracker's rate and level, with a margin, and the place in it of each frame's centre."""
    margin = 2 * _CHANGE_WINDOW
    signal = np.pad(resample(samples, framing.rate, _RATE), margin)
    signal *= _USUAL_LEVEL / (np.sqrt(np.vecdot(signal, signal) / len(signal)) + 1e-3)
    starts = np.arange(framing.count(len(samples))) * framing.shift
    return signal, margin + (starts + framing.length // 2) * _RATE // framing.rate


def periodicity(samples: Array, framing: Framing) -> Array:
    """Each frame's highest correlation at any pitch: a measure of voicing that needs no tracking."""
    signal, centres = _prepared(samples, framing)
    spans = sliding_window_view(signal, _SPAN)
    parts = (_correlations(spans[centres[block] - _WINDOW]) for block in blocks(len(centres), _FRAMES_PER_BLOCK))
    return np.concatenate([np.zeros(0), *(part[:, _SHORTEST_LAG:].max(axis=1) for part in parts)])


def track_pitch(samples: Array, framing: Framing) -> Array:
    """Two columns for each of the framing's frames: the correlation, and the pitch in Hz, which is 0 if unvoiced."""
    signal, centres = _prepared(samples, framing)
    if not (count := len(centres)):
        return np.zeros((0, 2), np.float32)
    spans, windows = sliding_window_view(signal, _SPAN), sliding_window_view(signal, _CHANGE_WINDOW + 1)
    lags, heights = np.ones((2, count + 1, _CANDIDATES), np.float32)
    came_from = np.empty((count, _CANDIDATES + 1), np.int8)
    totals, states = np.zeros(_CANDIDATES + 1, np.float32), np.arange(_CANDIDATES + 1)
    for block in blocks(count, _FRAMES_PER_BLOCK):
        own = slice(block.start + 1, block.stop + 1)
        lags[own], heights[own] = _candidates(_correlations(spans[centres[block] - _WINDOW]))
        # Voicing switches between two frames, so the windows that test it lie on either side of that point.
        start = centres[block] - framing.shift * _RATE // framing.rate // 2 - (_CHANGE_WINDOW + _CHANGE_GAP) // 2
        switches = _switch_costs(windows[start.clip(0)], windows[start.clip(0) + _CHANGE_GAP])
        costs = _step_costs(lags[own], heights[own], lags[block], switches, framing.shift / framing.rate)
        for step in costs:
            step += totals
            totals = step[states, step.argmin(axis=1)]
        came_from[block] = costs.argmin(axis=2)
        totals -= totals.min()
    path = [int(totals.argmin())]
    for choices in came_from[:0:-1]:
        path.append(choices.item(path[-1]))
    chosen = np.array(path[::-1])
    voiced, picked = chosen < _CANDIDATES, (np.arange(1, count + 1), chosen % _CANDIDATES)
    return np.column_stack(
        [np.where(voiced, heights[picked], heights[1:].max(axis=1)), voiced * _RATE / lags[picked]]
    ).astype(np.float32)
