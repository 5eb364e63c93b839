"""Whether something other than the speech tells the classes apart. Each row is a speaker, and classes count from 0."""

from collections.abc import Mapping

import numpy as np

from isogloss.arrays import Array
from isogloss.evaluation.metrics import balanced_accuracy
from isogloss.features.bandwidth import BAND_EDGES

_SHUFFLES = 999
_MOST_SPEAKERS = 2000
_CLEAR_DECIBELS, _SLIGHT_DECIBELS = 15, 4
_ALWAYS_KEPT = (500, 2800)  # Hz
_WORTH_TELLING = 0.1  # of the way from chance to 100%


def _class_means(values: Array, classes: Array) -> Array:
    members = classes == np.arange(classes.max() + 1)[:, None]
    return members @ values / members.sum(axis=1, keepdims=True)


def _beats_shuffles(values: Array, classes: Array) -> Array:
    """For each column, whether the classes differ in it more than under all but one of a thousand random labellings."""
    rng = np.random.default_rng(0)
    kept = rng.permutation(len(classes))[:_MOST_SPEAKERS]
    values, (_, classes, sizes) = values[kept], np.unique(classes[kept], return_inverse=True, return_counts=True)
    starts = np.cumsum(sizes) - sizes

    def between(order: Array) -> Array:
        return (1 / sizes) @ np.add.reduceat(values[order], starts) ** 2

    real = between(np.argsort(classes))
    return np.sum([between(rng.permutation(len(classes))) >= real * (1 - 1e-9) for _ in range(_SHUFFLES)], axis=0) <= 1


def shared_band(levels: Array, classes: Array, lowest: float, highest: float) -> list[float]:
    """The edges, in Hz, within which no class lacks what another has. Empty if they are `lowest` and `highest`."""
    means, lower, upper = _class_means(levels, classes), BAND_EDGES[:-1], BAND_EDGES[1:]
    spread = np.ptp(means, axis=0) * (lower >= lowest) * (lower < highest)
    if not (clear := spread > _CLEAR_DECIBELS).any():
        return []
    # A few speakers can beat no shuffles, but a wide gap between the classes is proof enough.
    loudest, faintest = (classes[:, None] == extreme for extreme in (means.argmax(axis=0), means.argmin(axis=0)))
    gaps = levels.min(axis=0, where=loudest, initial=np.inf) - levels.max(axis=0, where=faintest, initial=-np.inf)
    clear &= _beats_shuffles(levels, classes) | (gaps > _CLEAR_DECIBELS)
    below, above = clear & (upper <= _ALWAYS_KEPT[0]), clear & (lower >= _ALWAYS_KEPT[1])
    if not (below | above).any():
        return []
    # Each edge moves inwards for as long as the filter's slope shows.
    alike = spread < _SLIGHT_DECIBELS
    low = lower[alike & (lower >= upper[below].max())].min(initial=_ALWAYS_KEPT[0]) if below.any() else 0
    high = upper[alike & (upper <= lower[above].min())].max(initial=_ALWAYS_KEPT[1]) if above.any() else highest
    return [float(low), float(high)]


def _left_out_accuracy(values: Array, classes: Array) -> float:
    """Of giving each speaker the class whose other speakers have the nearest mean."""
    means, sizes = _class_means(values, classes), np.bincount(classes)[classes]
    distances = np.square(values).sum(axis=1)[:, None] - 2 * values @ means.T + np.square(means).sum(axis=1)
    distances[np.arange(len(classes)), classes] *= (sizes / np.maximum(sizes - 1, 1)) ** 2
    return float(balanced_accuracy(distances.argmin(axis=1) == classes, classes))


def telling_cues(cues: Mapping[str, Array], classes: Array) -> dict[str, float]:
    """The balanced accuracy of each cue that tells the class well above chance. A cue may have several columns."""
    chance, found = 100 / (classes.max() + 1), {}
    for name, values in cues.items():
        accuracy = _left_out_accuracy(values, classes)
        if (
            accuracy > chance + _WORTH_TELLING * (100 - chance)
            and _beats_shuffles(values - values.mean(axis=0), classes).any()
        ):
            found[name] = accuracy
    return found
