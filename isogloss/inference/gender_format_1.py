"""Gender models of format 1, opened as the chains of links that they amount to."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from isogloss.arrays import Array
from isogloss.fusion.calibration import Calibration
from isogloss.fusion.selection import Fusion
from isogloss.inference.evidence import Evidence
from isogloss.inference.model import Model
from isogloss.io.matrices import read_matrix
from isogloss.links.base import Frames
from isogloss.links.chain import Node


class _ByVoicedFrames(Model):
    """They were calibrated on the number of voiced frames, and not on seconds of speech."""

    def evidence_of(self, batch: Mapping[Node, Sequence[Frames]], lengths: Array) -> Evidence:
        voiced = [each.speech.sum() for each in batch[self.tree.nodes["envelopes"]]]
        return super().evidence_of(batch, np.array(voiced, float))


def migrated(directory: Path, stored: dict[str, Any]) -> Model:
    """Their one classifier on several pooled layers is the sum of a classifier on each."""
    pooled = [f"{layer}/pool/logistic" for layer in stored.get("whisper", [])]
    members, old = ["networks", *pooled], stored["calibration"]
    fusion = Fusion("score", dict.fromkeys(members, 1.0), dict.fromkeys(members, 1 / len(members)))
    calibration = Calibration([*old["coefficients"], 0], [*old["lowest"], 0], [*old["highest"], 0])
    model = _ByVoicedFrames(
        "gender", stored["classes"], stored["sample_rate"], 0, fusion, calibration, stored.get("encoders", {})
    )
    model.tree.nodes["networks"].link.load(directory)
    if pooled:
        matrix = read_matrix(directory / "whisper" / "classifier.mat")
        for name, weights in zip(pooled, np.split(matrix[:, :-1], len(pooled), axis=1), strict=True):
            link: Any = model.tree.nodes[name].link
            link.matrix = np.column_stack([weights, matrix[:, -1] / len(pooled)])
    return model
