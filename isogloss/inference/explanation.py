"""Each frame's share in a recording's scores.

Given an utterance's counts and the length of its vector, supervectors or means under linear back ends are sums over
the frames, so the shares are exact. Any other system's are estimated from the scores of short windows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from isogloss.arrays import Array
from isogloss.features.recording import Recording
from isogloss.inference.timeline import GENDER, steps_of
from isogloss.links.base import Frames, Role
from isogloss.links.chain import Node

if TYPE_CHECKING:
    from isogloss.inference.model import Model


@dataclass(frozen=True)
class Explanation:
    label: str  # the nearest class
    rival: str
    times: Array  # of the frames' middles, in seconds
    evidence: Array  # each frame's, for the label against the rival
    exact: bool

    @property
    def margin(self) -> float:
        """The label's fused score less the rival's."""
        return float(self.evidence.sum())


def sums_within(times: Array, values: Array, spans: Sequence[Sequence[Any]]) -> tuple[Array, Array]:
    """The sum of the frames' values in each span of a start and an end, and how many frames those are."""
    first, last = np.searchsorted(times, np.reshape([span[:2] for span in spans], (-1, 2)).T)
    totals = np.concatenate([np.zeros_like(values[:1]), np.cumsum(values, axis=0)])
    return totals[last] - totals[first], last - first


def _of_system(system: Node, frames: Frames) -> Array | None:
    """Frames by classes, without the system's constant. None if it is not linear."""
    links: dict[Role, list[Any]] = {
        role: [node.link for node in system.lineage if node.link.role == role] for role in Role
    }
    if not links[Role.EMBEDDING]:
        return None
    for link in links[Role.FRAME_TRANSFORM]:
        frames = link.apply(frames)
    embedding, back_ends = links[Role.EMBEDDING][0], links[Role.PROJECTION] + links[Role.CLASSIFIER]
    values: list[Any] = [links[Role.UBM][0].apply([frames]) if links[Role.UBM] else [frames]]
    for link in (embedding, *back_ends):
        values.append(link.apply(values[-1]))
    weights = np.eye(values[-1].shape[1], dtype=np.float32)
    for link, value in zip(back_ends[::-1], values[-2:0:-1], strict=True):
        if (weights := link.pulled_back(weights, value[0])) is None:
            return None
    if (found := embedding.shares(weights, frames, values[0])) is None:
        return None
    shares = np.zeros((len(frames.values), found.shape[1]))
    shares[frames.speech] = found
    return shares


def frame_shares(model: "Model", recording: Recording) -> tuple[Array, Array, bool]:
    """The times of a trimmed recording's frames, their shares in each class's fused score, and if those are exact."""
    frames = model.frames(recording)
    outputs = model.outputs_of({node: [own] for node, own in frames.items()})
    fusion, evidence = model.fusion.in_use(model.novelty(outputs)), model.scores(recording, frames)
    scores = evidence.scores[0]
    shares, exact = np.zeros((recording.frames, len(scores))), fusion.rule == "score"
    for name, weight in fusion.weights.items():
        system = model.tree.nodes[name]
        own = frames[system.lineage[0]]
        if not exact or (found := _of_system(system, own)) is None or len(found) != len(own.values):
            exact = False
            break
        assert system.front_end
        found = found[:, model.is_class] - found[:, model.is_class].mean(axis=1, keepdims=True)
        factor = weight * fusion.share(name, evidence.lengths) / fusion.scales[name] / sum(fusion.weights.values())
        np.add.at(shares, system.front_end.places(recording, own), factor * found)
    if not exact and (steps := steps_of(model, recording, frames, GENDER)):
        spoken = np.flatnonzero(recording.spoken)
        shares[:] = 0
        shares[spoken] = steps.evidence.scores[np.searchsorted(steps.spans[:, 1], recording.places[spoken], "right")]
        shares /= len(spoken)
    used = shares.any(axis=1)
    times = (recording.places[used] + 1) * recording.framing.shift / recording.framing.rate
    # The classifiers' constants belong to no frame, so all share them alike.
    return times, shares[used] + (scores - shares.sum(axis=0)) / used.sum(), exact
