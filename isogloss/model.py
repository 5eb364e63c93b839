"""A trained model: the saved links of its systems, run in memory on one recording at a time."""

import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from isogloss import __version__
from isogloss.arrays import Array
from isogloss.audio import Audio, audio_from_array, read_audio
from isogloss.errors import InputError
from isogloss.features.bandwidth import bandwidth
from isogloss.features.recording import SHIFT_SECONDS, Recording
from isogloss.files import read_json, to_json
from isogloss.fusion.calibration import Calibration, conditions
from isogloss.fusion.selection import Fusion
from isogloss.links.base import Role
from isogloss.links.chain import Node, Tree

FORMAT_VERSION = 1
DESCRIPTION = "model.json"
NO_SPEECH = "no-speech"
_NARROWEST_SHARE = 0.7  # of the training audio's bandwidth; a telephone's 3.4 kHz passes for 4


@dataclass(frozen=True)
class Answer:
    label: str  # a class, or "no-speech"
    probability: float | None  # of that class; None for "no-speech"
    probabilities: dict[str, float]  # of every class; empty for "no-speech"


@dataclass
class Model:
    classes: list[str]
    sample_rate: int
    bandwidth: float  # in Hz: how high the training audio reached, within what the front ends use
    fusion: Fusion
    calibration: Calibration

    def __post_init__(self) -> None:
        self.tree = Tree(sorted(self.fusion.weights), self.sample_rate)

    def description(self) -> str:
        return to_json({"format_version": FORMAT_VERSION, "written_by": f"isogloss {__version__}", **asdict(self)})

    @classmethod
    def load(cls, directory: str | os.PathLike[str]) -> "Model":
        path = Path(directory) / DESCRIPTION
        if not path.is_file():
            raise InputError(
                f"{directory} is not a model: it has no {DESCRIPTION}. A recipe writes one to exp/model in stage 7"
            )
        stored = read_json(path)
        try:
            if stored["format_version"] != FORMAT_VERSION:
                raise InputError(
                    f"{directory} has format version {stored['format_version']}, "
                    f"and this release reads {FORMAT_VERSION}: upgrade isogloss"
                )
            model = cls(
                stored["classes"],
                stored["sample_rate"],
                stored["bandwidth"],
                Fusion(**stored["fusion"]),
                Calibration(**stored["calibration"]),
            )
            for node in model.tree.nodes.values():
                node.link.load(path.parent / node.name)
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path} is damaged ({error!r}): copy the whole model again") from None
        except OSError as error:
            raise InputError(f"cannot read {error.filename}: {error.strerror}. Copy the whole model again") from None
        return model

    def classify(self, audio: str | os.PathLike[str] | Array, rate: int | None = None) -> Answer:
        """The accent in a file, or in an array of samples at `rate` Hz. Raises `InputError` if it cannot be judged."""
        if isinstance(audio, str | os.PathLike):
            return self.answer(read_audio(Path(audio), self.sample_rate))
        if rate is None:
            raise InputError("an array needs its sample rate: classify(samples, rate=16000)")
        return self.answer(audio_from_array(np.asarray(audio), rate, self.sample_rate))

    def answer(self, audio: Audio) -> Answer:
        """For audio that is already at the model's rate."""
        if not len(audio.samples):
            raise InputError("it holds no samples")
        recording = Recording(audio.samples, self.sample_rate)
        if not recording.has_speech:
            return Answer(NO_SPEECH, None, {})
        if (
            reach := min(audio.original_rate / 2, bandwidth(audio.samples, audio.rate))
        ) < _NARROWEST_SHARE * self.bandwidth:
            raise InputError(
                f"its sound ends at {reach:.0f} Hz, and the model needs a bandwidth of {self.bandwidth:.0f} Hz. "
                "For telephone speech, train a model with --sample-rate 8000"
            )
        outputs = dict(found for node in self.tree.with_role(Role.FRONT_END) for found in _run(node, recording))
        novelty = np.stack([outputs[system.ancestor(Role.UBM).name] for system in self.tree.ends])
        known = conditions(np.array([recording.speech.sum() * SHIFT_SECONDS]), novelty)
        probabilities = self.calibration.probabilities(self.fusion(outputs), known)[0]
        best = int(probabilities.argmax())
        return Answer(
            self.classes[best], float(probabilities[best]), dict(zip(self.classes, probabilities.tolist(), strict=True))
        )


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
