"""A trained gender model."""

import logging
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from isogloss.arrays import Array
from isogloss.audio import Audio
from isogloss.backends.affine import transformed
from isogloss.errors import InputError, some_of
from isogloss.features.recording import Recording
from isogloss.fusion.calibration import Calibration
from isogloss.gender.network import Networks
from isogloss.gender.voice import CLASSES, ENVELOPE_RATE, envelopes
from isogloss.kaldi.data_dir import DataDir
from isogloss.kaldi.model_files import read_matrix
from isogloss.kaldi.utterances import map_utterances
from isogloss.model import Model, describe

log = logging.getLogger(__name__)


def conditions(frames: Array) -> Array:
    """Calibration knows only how many voiced frames there were."""
    return np.log(frames)[:, None]


@dataclass
class GenderModel(Model):
    networks: Networks
    calibration: Calibration
    whisper: list[str] = field(default_factory=list)  # its layers, if the model also listens through it
    encoders: dict[str, Any] = field(default_factory=dict)
    band: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.classes, self.sample_rate = list(CLASSES), ENVELOPE_RATE
        self._listener: Callable[[Recording], Array]
        self._matrix: Array

    def describe(self, directory: Path) -> None:
        content = {"classes": self.classes, "sample_rate": self.sample_rate, "calibration": asdict(self.calibration)}
        describe(directory, "gender", content | {"whisper": self.whisper, "encoders": self.encoders, "band": self.band})

    @classmethod
    def from_stored(cls, directory: Path, stored: dict[str, Any]) -> "GenderModel":
        calibration = Calibration(**stored["calibration"])
        model = cls(
            Networks.load(directory),
            calibration,
            stored.get("whisper", []),
            stored.get("encoders", {}),
            stored.get("band", []),
        )
        if model.whisper:
            from isogloss.gender.encoded import MATRIX_FILE, WHISPER, Listener

            model._listener, model._matrix = (
                Listener(model.whisper, directory),
                read_matrix(directory / WHISPER / MATRIX_FILE),
            )
        return model

    def scores(self, recording: Recording) -> tuple[Array, int]:
        """With the number of frames that they rest on."""
        scores = self.networks.scores(frames := envelopes(recording))
        return scores + (transformed(self._listener(recording), self._matrix) if self.whisper else 0), len(frames)

    def probabilities(self, recording: Recording, original_rate: int) -> Array:
        scores, frames = self.scores(recording)
        return self.calibration.probabilities(scores[None], conditions(np.array([frames])))[0]

    def speakers(self, data: DataDir, require_all: bool = True) -> dict[str, str]:
        """Each speaker's gender, from the voiced frames of all their utterances."""

        def summed(audio: Audio) -> Array:
            if not (recording := self.hear(audio)).has_speech:
                raise InputError("it has no speech")
            scores, frames = self.scores(recording)
            return frames * scores

        totals: dict[str, list[Array]] = defaultdict(list)
        for utterance, result in map_utterances(data.subset(data.utt2spk), summed, self.sample_rate):
            if isinstance(result, InputError):
                log.warning("skipping %s (%s)", utterance, result)
            else:
                totals[data.utt2spk[utterance]].append(result)
        if require_all and (unheard := set(data.utt2spk.values()) - totals.keys()):
            raise InputError(
                f"there is no usable speech of {some_of(sorted(unheard))}, and spk2gender must cover everyone: "
                "mend or remove their utterances"
            )
        return {speaker: self.classes[np.sum(scores, axis=0).argmax()] for speaker, scores in totals.items()}
