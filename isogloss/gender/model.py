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
from isogloss.fusion.calibration import Calibration
from isogloss.gender.network import Networks
from isogloss.gender.voice import CLASSES, ENVELOPE_RATE, envelopes
from isogloss.kaldi.data_dir import DataDir
from isogloss.kaldi.model_files import read_matrix
from isogloss.kaldi.utterances import map_utterances
from isogloss.model import NO_SPEECH_ANSWER, Answer, Model, describe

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

    def __post_init__(self) -> None:
        self.classes, self.sample_rate = list(CLASSES), ENVELOPE_RATE
        self._listener: Callable[[Array], Array]
        self._matrix: Array

    def description(self) -> str:
        content = {"classes": self.classes, "sample_rate": self.sample_rate, "calibration": asdict(self.calibration)}
        return describe(
            "gender", content | ({"whisper": self.whisper, "encoders": self.encoders} if self.whisper else {})
        )

    @classmethod
    def from_stored(cls, directory: Path, stored: dict[str, Any]) -> "GenderModel":
        calibration = Calibration(**stored["calibration"])
        model = cls(Networks.load(directory), calibration, stored.get("whisper", []), stored.get("encoders", {}))
        if model.whisper:
            from isogloss.gender.encoded import MATRIX_FILE, WHISPER, Listener

            model._listener, model._matrix = (
                Listener(model.whisper, directory),
                read_matrix(directory / WHISPER / MATRIX_FILE),
            )
        return model

    def _scores(self, audio: Audio, frames: Array) -> Array:
        scores = self.networks.scores(frames)
        return scores + transformed(self._listener(audio.samples), self._matrix) if self.whisper else scores

    def _judge(self, audio: Audio) -> Answer:
        if not len(frames := envelopes(audio.samples, audio.rate)):
            return NO_SPEECH_ANSWER
        probabilities = self.calibration.probabilities(
            self._scores(audio, frames)[None], conditions(np.array([len(frames)]))
        )
        return Answer.of(self.classes, probabilities[0])

    def speakers(self, data: DataDir, require_all: bool = True) -> dict[str, str]:
        """Each speaker's gender, from the voiced frames of all their utterances."""

        def summed(audio: Audio) -> Array:
            if not len(frames := envelopes(audio.samples, audio.rate)):
                raise InputError("it has no speech")
            return len(frames) * self._scores(audio, frames)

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
