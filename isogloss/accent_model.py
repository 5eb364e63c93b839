"""A trained accent model: the saved links of its systems, run in memory on one recording at a time."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from isogloss.arrays import Array
from isogloss.audio import Audio
from isogloss.errors import InputError
from isogloss.features.bandwidth import bandwidth
from isogloss.features.recording import SHIFT_SECONDS, Recording
from isogloss.fusion.calibration import Calibration, conditions
from isogloss.fusion.selection import Fusion
from isogloss.links.base import Role
from isogloss.links.chain import Node, Tree
from isogloss.model import NO_SPEECH_ANSWER, Answer, Model, describe

_NARROWEST_SHARE = 0.7  # of the training audio's bandwidth; a telephone's 3.4 kHz passes for 4


@dataclass
class AccentModel(Model):
    classes: list[str]
    sample_rate: int
    bandwidth: float  # in Hz: how high the training audio reached, within what the front ends use
    fusion: Fusion
    calibration: Calibration

    def __post_init__(self) -> None:
        self.tree = Tree(sorted(self.fusion.weights), self.sample_rate)

    def description(self) -> str:
        return describe("accent", asdict(self))

    @classmethod
    def from_stored(cls, directory: Path, stored: dict[str, Any]) -> "AccentModel":
        fusion, calibration = Fusion(**stored["fusion"]), Calibration(**stored["calibration"])
        model = cls(stored["classes"], stored["sample_rate"], stored["bandwidth"], fusion, calibration)
        for node in model.tree.nodes.values():
            node.link.load(directory / node.name)
        return model

    def _judge(self, audio: Audio) -> Answer:
        recording = Recording(audio.samples, self.sample_rate)
        if not recording.has_speech:
            return NO_SPEECH_ANSWER
        reach = min(audio.original_rate / 2, bandwidth(audio.samples, audio.rate))
        if reach < _NARROWEST_SHARE * self.bandwidth:
            raise InputError(
                f"its sound ends at {reach:.0f} Hz, and the model needs a bandwidth of {self.bandwidth:.0f} Hz. "
                "For telephone speech, train a model with --sample-rate 8000"
            )
        outputs = dict(found for node in self.tree.with_role(Role.FRONT_END) for found in _run(node, recording))
        novelty = np.stack([outputs[system.ancestor(Role.UBM).name] for system in self.tree.ends])
        known = conditions(np.array([recording.speech.sum() * SHIFT_SECONDS]), novelty)
        return Answer.of(self.classes, self.calibration.probabilities(self.fusion(outputs), known)[0])


def _run(node: Node, value: Any) -> Iterator[tuple[str, Array]]:
    """Each system's scores and each UBM's novelty. Depth first, so that few frames are in memory at once."""
    role = node.link.role
    value = node.link.apply([value] if role == Role.UBM else value)
    if role == Role.UBM:
        yield node.name, value.novelty()
    elif role == Role.CLASSIFIER:
        yield node.name, value.astype(np.float32)
    for child in node.children:
        yield from _run(child, value)
