"""The options and arguments that the programs of several stages share."""

from argparse import Namespace
from pathlib import Path

from isogloss.io.program import Program, names
from isogloss.speech.screening import DETECTORS
from isogloss.stages.features import Hearing
from isogloss.stages.utterances import Models
from isogloss.stages.vectors import Vectors


def add_seed(program: Program) -> None:
    program.option("seed", 0, "for all that is random", minimum=0)


def add_kaldi(program: Program) -> None:
    program.option("kaldi", False, "run Kaldi's binaries wherever they have a counterpart")


def add_detector(program: Program) -> None:
    program.option("speech-detector", "trained", "or sohn, which lets music and tones pass", choices=DETECTORS)


def add_hearing(program: Program) -> None:
    program.option("sample-rate", 16000, "the rate to work at, in Hz", minimum=4000)
    program.option("band", "", "the two edges to filter the audio to, in Hz")
    program.option("clip-seconds", 0.0, "how much of each utterance to use; 0 is all", minimum=0)
    program.option("encoders", "", "the folder of pretrained encoders, as fetch-encoder.py leaves it")
    add_detector(program)


def hearing_from(options: Namespace) -> Hearing:
    return Hearing(
        options.sample_rate, list(map(float, names(options.band))), options.speech_detector, options.clip_seconds
    )


def add_training(program: Program, tested: str = "") -> None:
    if tested:
        program.argument(
            "--test",
            f"a data directory {tested}; give it once for each",
            type=Path,
            action="append",
            default=[],
            metavar="DATA",
        )
    program.argument("data", "the data directory to train on, with its features", type=Path)
    program.argument(
        "models",
        "the folder in which each link has the folder that its chain names",
        type=lambda text: Models(Path(text).resolve()),
    )


def add_vectors(program: Program) -> None:
    program.option("stored-supervectors", False, "read supervector.scp, in place of computing supervectors")
    program.option("vectors", "", "the scp or ark file of the systems that start with vectors")


def vectors_from(options: Namespace) -> Vectors:
    return Vectors(options.models, options.stored_supervectors, options.vectors)


def add_excerpts(program: Program) -> None:
    program.option("protocols", "full", "the protocols whose excerpts are wanted")
    program.option("copies", 0, "varied copies of each utterance", minimum=0)
