"""A trained accent model: the saved links of its systems, run in memory on one recording at a time."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from isogloss.arrays import Array
from isogloss.errors import InputError
from isogloss.features.bandwidth import bandwidth
from isogloss.features.recording import SHIFT_SECONDS, Recording
from isogloss.fusion.calibration import Calibration, conditions
from isogloss.fusion.selection import Fusion
from isogloss.links.base import Role
from isogloss.links.chain import Node, Tree, apply_family, families, open_front_ends
from isogloss.model import Model, describe

_NARROWEST_SHARE = 0.7  # of the training audio's bandwidth; a telephone's 3.4 kHz passes for 4


@dataclass
class AccentModel(Model):
    classes: list[str]
    sample_rate: int
    bandwidth: float  # in Hz: how high the training audio reached, within what the front ends use
    fusion: Fusion
    calibration: Calibration
    encoders: dict[str, dict[str, Any]] = field(default_factory=dict)  # each pretrained one's source and revision
    band: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.tree = Tree(self.fusion.members, self.sample_rate)
        self._front_ends: list[list[Node]] = []

    def describe(self, directory: Path) -> None:
        describe(directory, "accent", asdict(self))

    @classmethod
    def from_stored(cls, directory: Path, stored: dict[str, Any]) -> "AccentModel":
        fusion, calibration = Fusion.from_stored(stored["fusion"]), Calibration(**stored["calibration"])
        model = cls(
            stored["classes"],
            stored["sample_rate"],
            stored["bandwidth"],
            fusion,
            calibration,
            stored.get("encoders", {}),
            stored.get("band", []),
        )
        for node in model.tree.nodes.values():
            node.link.load(directory / node.name)
        model._front_ends = open_front_ends(model.tree.with_role(Role.FRONT_END), directory)
        return model

    def outputs(self, recording: Recording) -> dict[str, Array]:
        return dict(found for family in self._front_ends for found in _run(family, recording))

    def probabilities(self, recording: Recording, original_rate: int) -> Array:
        reach = min(original_rate / 2, bandwidth(recording.samples, self.sample_rate))
        if reach < _NARROWEST_SHARE * self.bandwidth:
            raise InputError(
                f"its sound ends at {reach:.0f} Hz, and the model needs a bandwidth of {self.bandwidth:.0f} Hz. "
                "For telephone speech, train a model with --sample-rate 8000"
            )
        outputs = self.outputs(recording)
        reporting = (system.ancestor(Role.UBM).name for system in self.tree.ends if system.reports_novelty)
        novelty = np.reshape([outputs[name] for name in reporting], (-1, 1))
        known = conditions(np.array([recording.speech.sum() * SHIFT_SECONDS]), novelty)
        return self.calibration.probabilities(self.fusion(outputs, novelty), known)[0]


def _run(family: list[Node], value: Any) -> Iterator[tuple[str, Array]]:
    """Each system's scores and each UBM's novelty. Depth first, so that few frames are in memory at once."""
    role = family[0].link.role
    takes_utterances = role == Role.UBM or (role == Role.EMBEDDING and not family[0].has(Role.UBM))
    for node, output in zip(family, apply_family(family, [value] if takes_utterances else value), strict=True):
        if role == Role.UBM:
            yield node.name, output.novelty()
        elif role >= Role.CLASSIFIER:
            yield node.name, np.atleast_2d(output).astype(np.float32)
        for children in families(node.children):
            scores_frames = role == Role.UBM and children[0].link.role == Role.FRAME_SCORER
            yield from _run(children, value if scores_frames else output)
