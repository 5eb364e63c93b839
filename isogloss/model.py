"""What every trained model can do, and the directory that it is stored in."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from isogloss import __version__
from isogloss.arrays import Array
from isogloss.audio import Audio
from isogloss.errors import InputError
from isogloss.features.recording import Recording
from isogloss.files import read_json, to_json
from isogloss.given_audio import GivenAudio, given_audio
from isogloss.installation import PACKAGE
from isogloss.speech.screening import Screened

FORMAT_VERSION = 1
DESCRIPTION = "model.json"
SHIPPED = {"gender": PACKAGE / "gender" / "librispeech"}


@dataclass(frozen=True)
class Answer:
    label: str  # a class, or "no-speech"
    probability: float | None  # of that class; None for "no-speech"
    probabilities: dict[str, float]  # of every class; empty for "no-speech"

    @classmethod
    def of(cls, classes: list[str], probabilities: Array) -> "Answer":
        return cls(
            classes[probabilities.argmax()],
            float(probabilities.max()),
            dict(zip(classes, probabilities.tolist(), strict=True)),
        )


NO_SPEECH_ANSWER = Answer("no-speech", None, {})


class Model:
    classes: list[str]
    sample_rate: int
    encoders: dict[str, Any]  # the pretrained ones that it listens through

    def classify(self, audio: GivenAudio, rate: int | None = None) -> Answer:
        """The class of one recording: a path, a file's bytes, an open file, or an array of samples at `rate` Hz.

        Raises `InputError` if it cannot be judged.
        """
        return self.answer(given_audio(audio, rate, self.sample_rate))

    def answer(self, audio: Audio) -> Answer:
        """For audio that is already at the model's rate."""
        if not len(audio.samples):
            raise InputError("it holds no samples")
        if not (recording := Screened(audio.samples, audio.rate).trimmed).has_speech:
            return NO_SPEECH_ANSWER
        return Answer.of(self.classes, self._probabilities(recording, audio.original_rate))

    def _probabilities(self, recording: Recording, original_rate: int) -> Array:
        raise NotImplementedError


def describe(task: str, content: dict[str, Any]) -> str:
    return to_json({"format_version": FORMAT_VERSION, "written_by": f"isogloss {__version__}", "task": task, **content})


def load(name: str | os.PathLike[str]) -> Model:
    """The bare word `gender` is always the shipped model; a folder of that name is `./gender`."""
    directory = SHIPPED.get(name, Path(name)) if isinstance(name, str) else Path(name)
    path = directory / DESCRIPTION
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
        if stored["task"] == "gender":
            from isogloss.gender.model import GenderModel

            return GenderModel.from_stored(directory, stored)
        from isogloss.accent_model import AccentModel

        return AccentModel.from_stored(directory, stored)
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged ({error!r}): copy the whole model again") from None
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}. Copy the whole model again") from None
