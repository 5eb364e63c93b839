"""A trained gender model."""

import logging
from collections import defaultdict
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from isogloss.arrays import Array
from isogloss.audio import Audio
from isogloss.errors import InputError, some_of
from isogloss.fusion.calibration import Calibration
from isogloss.gender.network import Networks
from isogloss.gender.voice import CLASSES, ENVELOPE_RATE, envelopes
from isogloss.kaldi.data_dir import DataDir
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

    def __post_init__(self) -> None:
        self.classes, self.sample_rate = list(CLASSES), ENVELOPE_RATE

    def description(self) -> str:
        return describe(
            "gender",
            {"classes": self.classes, "sample_rate": self.sample_rate, "calibration": asdict(self.calibration)},
        )

    @classmethod
    def from_stored(cls, directory: Path, stored: dict[str, Any]) -> "GenderModel":
        return cls(Networks.load(directory), Calibration(**stored["calibration"]))

    def _judge(self, audio: Audio) -> Answer:
        if not len(frames := envelopes(audio.samples, audio.rate)):
            return NO_SPEECH_ANSWER
        probabilities = self.calibration.probabilities(
            self.networks.scores(frames)[None], conditions(np.array([len(frames)]))
        )
        return Answer.of(self.classes, probabilities[0])

    def speakers(self, data: DataDir) -> dict[str, str]:
        """Each speaker's gender, from the voiced frames of all their utterances."""

        def summed(audio: Audio) -> Array:
            if not len(frames := envelopes(audio.samples, audio.rate)):
                raise InputError("it has no speech")
            return len(frames) * self.networks.scores(frames)

        totals: dict[str, list[Array]] = defaultdict(list)
        for utterance, result in map_utterances(data.subset(data.utt2spk), summed, self.sample_rate):
            if isinstance(result, InputError):
                log.warning("skipping %s (%s)", utterance, result)
            else:
                totals[data.utt2spk[utterance]].append(result)
        if unheard := set(data.utt2spk.values()) - totals.keys():
            raise InputError(
                f"there is no usable speech of {some_of(sorted(unheard))}, and spk2gender must cover everyone: "
                "mend or remove their utterances"
            )
        return {speaker: self.classes[np.sum(scores, axis=0).argmax()] for speaker, scores in totals.items()}
