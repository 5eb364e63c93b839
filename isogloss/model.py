"""What every trained model can do, and the directory that it is stored in."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from isogloss import __version__
from isogloss.arrays import Array
from isogloss.audio import Audio
from isogloss.errors import InputError
from isogloss.features.bandwidth import within_band
from isogloss.features.recording import Recording
from isogloss.files import read_json, to_json, write_text
from isogloss.given_audio import GivenAudio, given_audio
from isogloss.installation import PACKAGE
from isogloss.own_files import checksum, checksums
from isogloss.speech.screening import heard

FORMAT_VERSION = 2  # 1 had neither checksums nor a band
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
    band: list[float]  # the edges that audio is filtered to, if any

    def classify(self, audio: GivenAudio, rate: int | None = None) -> Answer:
        """The class of one recording: a path, a file's bytes, an open file, or an array of samples at `rate` Hz.

        Raises `InputError` if it cannot be judged.
        """
        return self.answer(given_audio(audio, rate, self.sample_rate))

    def answer(self, audio: Audio) -> Answer:
        """For audio that is already at the model's rate."""
        if not len(audio.samples):
            raise InputError("it holds no samples")
        if not (recording := self.hear(audio)).has_speech:
            return NO_SPEECH_ANSWER
        return Answer.of(self.classes, self.probabilities(recording, audio.original_rate))

    def hear(self, audio: Audio, detector: str = "trained") -> Recording:
        return heard(within_band(audio.samples, audio.rate, self.band), audio.rate, detector).trimmed

    def probabilities(self, recording: Recording, original_rate: int) -> Array:
        raise NotImplementedError


def describe(directory: Path, task: str, content: dict[str, Any]) -> None:
    """Writes the description, once the model's other files are in the directory."""
    about = {"format_version": FORMAT_VERSION, "written_by": f"isogloss {__version__}", "task": task}
    write_text(directory / DESCRIPTION, to_json({**about, **content, "checksums": checksums(directory)}))


def _verify(directory: Path, stored: dict[str, Any]) -> None:
    if stored["format_version"] not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{directory} has format version {stored['format_version']}, "
            f"and this release reads up to {FORMAT_VERSION}: upgrade isogloss"
        )
    for name, wanted in stored["checksums"].items() if stored["format_version"] > 1 else ():
        if not (directory / name).is_file() or checksum(directory / name) != wanted:
            raise InputError(f"{directory / name} is missing or damaged: copy the whole model again")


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
        _verify(directory, stored)
        if stored["task"] == "gender":
            from isogloss.gender.model import GenderModel

            return GenderModel.from_stored(directory, stored)
        from isogloss.accent_model import AccentModel

        return AccentModel.from_stored(directory, stored)
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged ({error!r}): copy the whole model again") from None
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}. Copy the whole model again") from None
