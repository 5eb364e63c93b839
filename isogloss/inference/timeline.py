"""A model's answers over time: windows of speech are scored, and their classes smoothed into stretches."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from isogloss.arrays import Array
from isogloss.features.recording import SHIFT_SECONDS, Recording, recipe_framing
from isogloss.inference.evidence import Evidence
from isogloss.io.audio import Audio
from isogloss.links.base import Frames
from isogloss.links.chain import Node
from isogloss.parallel import ordered_map

if TYPE_CHECKING:
    from isogloss.inference.model import Model

_CHUNK_FRAMES, _MARGIN_FRAMES = 4096, 320  # a minute, and more on either side than a window reaches
_LONGEST_PAUSE = 0.5  # seconds, within a stretch
_SHORTEST_PAUSE = 0.2  # seconds, at which a change costs half
_MIXED_SECONDS, _MIXED_SHARE, _MIXED_PROBABILITY = 2.5, 0.05, 0.8


class Resolution(NamedTuple):
    step: int  # frames from one window to the next
    reach: int  # frames on either side of a window's middle
    change: float  # what a change of class costs, in nats


GENDER, COARSE_GENDER, OTHERS = Resolution(16, 66, 2.0), Resolution(64, 50, 2.5), Resolution(64, 200, 3.0)


@dataclass(frozen=True)
class Stretch:
    start: float  # in seconds
    end: float
    label: str  # a class, or "unknown"
    probability: float


@dataclass(frozen=True)
class Steps:
    """The steps that hold speech."""

    spans: Array  # each one's first spoken frame, and the frame after its last
    seconds: Array  # of speech
    evidence: Evidence  # of the window about each


def steps_of(
    model: "Model",
    recording: Recording,
    frames: dict[Node, Frames],
    resolution: Resolution,
    within: slice = slice(None),
) -> Steps | None:
    """`frames` are the front ends' for a trimmed recording. Times are in the frames of the one that it was cut from."""
    spoken = recording.places[recording.spoken]
    spoken = spoken[(spoken >= (within.start or 0)) & (spoken < (within.stop or np.inf))]
    numbers, firsts, counts = np.unique(spoken // resolution.step, return_index=True, return_counts=True)
    if not len(numbers):
        return None
    edges = (numbers[:, None] + 0.5) * resolution.step + [-resolution.reach, resolution.reach]
    windows = {}
    for node, own in frames.items():
        assert node.front_end
        rows = np.searchsorted(recording.places[node.front_end.places(recording, own)], edges)
        windows[node] = [own.part(slice(min(first, len(own.values) - 1), max(last, first + 1))) for first, last in rows]
    lengths = np.diff(np.searchsorted(recording.places[recording.spoken], edges))[:, 0].clip(1) * SHIFT_SECONDS
    spans = np.column_stack([spoken[firsts], spoken[firsts + counts - 1] + 1])
    return Steps(spans, counts * SHIFT_SECONDS, model.evidence_of(windows, lengths))


def _smoothed(model: "Model", steps: Steps, resolution: Resolution, columns: list[int]) -> Array:
    """Each step's class on the best path. Windows overlap, so each counts for the share of it that is its own."""
    probabilities = model.calibration.probabilities(steps.evidence.scores[:, columns], steps.evidence.known)
    gains = np.log(probabilities.clip(1e-3)) * (steps.seconds / steps.evidence.lengths).clip(max=1)[:, None]
    pauses = (steps.spans[1:, 0] - steps.spans[:-1, 1]) * SHIFT_SECONDS
    costs = resolution.change / (1 + (pauses / _SHORTEST_PAUSE).clip(max=2))
    best, sources, own = gains[0], np.zeros(gains.shape, int), np.arange(len(columns))
    for step, cost in enumerate(costs, 1):
        changed = best.max() - cost
        sources[step] = np.where(best >= changed, own, best.argmax())
        best = np.maximum(best, changed) + gains[step]
    path = np.full(len(gains), best.argmax())
    for step in range(len(gains) - 1, 0, -1):
        path[step - 1] = sources[step, path[step]]
    return np.array(columns)[path]


def both_genders(model: "Model", recording: Recording, frames: dict[Node, Frames]) -> float:
    """The probability of the less certain of the two, if both are clearly there, and otherwise 0."""
    enough = recording.spoken.sum() * SHIFT_SECONDS >= 2 * _MIXED_SECONDS
    if not enough or not (steps := steps_of(model, recording, frames, COARSE_GENDER)):
        return 0.0
    path, least = _smoothed(model, steps, COARSE_GENDER, [0, 1]), 1.0
    for gender in (0, 1):
        if (seconds := steps.seconds[path == gender]).sum() < max(_MIXED_SECONDS, _MIXED_SHARE * steps.seconds.sum()):
            return 0.0
        pooled = steps.evidence.rows(path == gender).pooled(seconds)
        least = min(least, float(model.calibration.probabilities(pooled.scores, pooled.known)[0, gender]))
    return least * (least > _MIXED_PROBABILITY)


def _chunks(blocks: Iterable[Array], shift: int) -> Iterator[tuple[int, Array]]:
    """Each minute with its margins, and the number of the frame at which that starts."""
    held, start, done = list[Array](), 0, 0
    for block in blocks:
        held.append(block)
        while sum(map(len, held)) >= (size := (done + _CHUNK_FRAMES + _MARGIN_FRAMES - start) * shift):
            samples = held[0] if len(held) == 1 else np.concatenate(held)
            yield start, samples[:size]
            done += _CHUNK_FRAMES
            held, start = [samples[(done - _MARGIN_FRAMES - start) * shift :]], done - _MARGIN_FRAMES
    if held:
        yield start, np.concatenate(held)


def stretches(
    model: "Model", blocks: Iterable[Array], original_rate: int, closed_set: bool, classes: Sequence[str]
) -> list[Stretch]:
    """From samples at the model's rate, of which it holds only a few minutes at a time."""
    resolution, columns = GENDER if model.task == "gender" else OTHERS, model.columns(classes)
    shift = recipe_framing(model.sample_rate).shift

    def scored(chunk: tuple[int, Array]) -> Steps | None:
        start, samples = chunk
        if not (recording := model.hear(Audio(samples, model.sample_rate, original_rate))).has_speech:
            return None
        model.require_bandwidth(recording, original_rate)
        first = _MARGIN_FRAMES * bool(start)
        is_last = len(samples) < (first + _CHUNK_FRAMES + _MARGIN_FRAMES) * shift
        own = slice(first, None if is_last else first + _CHUNK_FRAMES)
        found = steps_of(model, recording, model.frames(recording), resolution, own)
        return found and Steps(found.spans + start, found.seconds, found.evidence)

    if not (parts := list(filter(None, ordered_map(scored, _chunks(blocks, shift))))):
        return []
    spans, seconds = np.vstack([part.spans for part in parts]), np.hstack([part.seconds for part in parts])
    steps = Steps(spans, seconds, Evidence.joined([part.evidence for part in parts]))
    path, times = _smoothed(model, steps, resolution, columns), ((spans + 0.5) * shift / model.sample_rate).round(3)
    found = []
    for turn in np.split(np.arange(len(path)), np.flatnonzero(np.diff(path)) + 1):
        # A turn is judged whole, and then broken at its pauses.
        answer = model.decide(steps.evidence.rows(turn).pooled(seconds[turn]), closed_set, classes)
        label = model.classes[path[turn[0]]] if answer.label in model.classes else answer.label
        probability = answer.probabilities.get(label, answer.probability or 0.0)
        for run in np.split(turn, np.flatnonzero(times[turn[1:], 0] - times[turn[:-1], 1] > _LONGEST_PAUSE) + 1):
            found.append(Stretch(float(times[run[0], 0]), float(times[run[-1], 1]), label, probability))
    return found
