"""The options and arguments that an experiment's executables share."""

from argparse import Namespace
from dataclasses import fields
from pathlib import Path
from typing import Any

from isogloss.errors import InputError
from isogloss.evaluation.protocols import FULL, VIEWS, Protocol, protocol_named
from isogloss.experiment.layout import Layout, SplitDir
from isogloss.experiment.votes import Experiment
from isogloss.fusion.ballots import RULES
from isogloss.fusion.selection import FusionSettings
from isogloss.kaldi.options import Program
from isogloss.speech.screening import DETECTORS


def layout(text: str) -> Layout:
    return Layout(Path(text).resolve())


def names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def views(text: str) -> list[str]:
    if unknown := set(names(text)) - VIEWS.keys():
        raise InputError(f"there is no view {unknown.pop()}: choose from {', '.join(VIEWS)}")
    return names(text)


def add_experiment(program: Program, seed: bool = True) -> None:
    if seed:
        program.option("seed", 0, "for all that is random", minimum=0)
    program.argument("exp", "the experiment directory", type=layout)


def add_split(program: Program, chains: str) -> None:
    add_experiment(program)
    program.argument("view", f"the view to train on: {', '.join(VIEWS)}", choices=list(VIEWS), metavar="view")
    program.argument("split", "the split, such as folds-1+2 or all")
    program.argument("chains", chains, nargs="+")


def split_from(options: Namespace) -> SplitDir:
    return SplitDir(options.exp, options.view, options.split)


def add_protocols(program: Program) -> None:
    program.option("protocols", FULL, "the protocols, with commas between")
    add_experiment(program)


def protocols_from(options: Namespace) -> list[Protocol]:
    return [protocol_named(name) for name in names(options.protocols)]


def experiment_from(options: Namespace) -> Experiment:
    return Experiment(options.exp, options.seed)


def add_fusion(program: Program) -> None:
    program.option("rule", "vote", "fuse by majority vote, or by summing scores", choices=RULES)
    program.option("balanced", True, "flat priors, and balanced accuracy as the fitness")
    program.option("population", 0, "the GA's population; 0 is the thesis's for this many systems", minimum=0)
    program.option("generations", 0, "the GA's generations; 0 is the thesis's for this many systems", minimum=0)
    program.option(
        "resamples", 0, "weight systems by how often this many GA runs on redrawn speakers choose them", minimum=0
    )
    program.option("by-projection", False, "also fuse each projection's systems alone")
    program.option("two-level", False, "choose within each projection, and let the selections vote together")


def fusion_from(options: Namespace) -> FusionSettings:
    return FusionSettings(**{setting.name: getattr(options, setting.name) for setting in fields(FusionSettings)})


def add_shards(program: Program, name: str, meaning: str) -> None:
    program.option("views", FULL, "the views of each recording, with commas between")
    add_experiment(program, seed=False)
    program.argument(name, meaning, type=int)
    program.argument("front_ends", "the front ends, such as fbank-40", nargs="*")


def add_start(program: Program, folds: int) -> None:
    program.option("stage", -1, "the first stage to force; -1 forces none")
    program.option("folds", folds, "folds to deal the speakers into, if the corpus has none", minimum=2)
    program.option("sample-rate", 16000, "the highest rate to work at, in Hz", minimum=8000)
    program.option("kaldi-stages", "", "the stages that Kaldi's binaries run, with commas between")
    program.option("whisper-folder", "", "a folder of Whisper weights, in place of a download")
    program.option("device", "cpu", "where the large matrix products run")
    add_detector(program)
    program.argument(
        "--test-corpus", "the path of a test corpus; give it once for each", action="append", default=[], metavar="PATH"
    )
    add_experiment(program)


def common_from(options: Namespace) -> dict[str, Any]:
    if not set(names(options.kaldi_stages)) <= set("1234"):
        raise InputError(f"--kaldi-stages takes some of 1,2,3,4, not {options.kaldi_stages}: Kaldi has no other stage")
    return {
        **{name: getattr(options, name) for name in ("folds", "seed", "sample_rate", "whisper_folder", "device")},
        "speech_detector": options.speech_detector,
        "test_corpora": options.test_corpus,
        "kaldi_stages": sorted(set(map(int, names(options.kaldi_stages)))),
    }


def add_detector(program: Program) -> None:
    program.option("speech-detector", "trained", "or sohn, which lets music and tones pass", choices=DETECTORS)


def add_kaldi(program: Program) -> None:
    program.option("kaldi", False, "run Kaldi's binaries wherever they have a counterpart")


def sizes(text: str) -> list[int]:
    if not all(word.isdecimal() and 0 < int(word) <= 4096 for word in names(text)):
        raise InputError(f"'{text}' should be sizes from 1 to 4096, with spaces between")
    return sorted(set(map(int, names(text))))
