"""A run's settings, as the recipe hands them over."""

import os
from dataclasses import KW_ONLY, asdict, dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

from isogloss.corpora.sheet import SUFFIXES
from isogloss.errors import InputError
from isogloss.evaluation.protocols import FULL, PROTOCOLS, Protocol, protocol_named
from isogloss.files import read_json, to_json, update_text
from isogloss.fusion.selection import FusionSettings
from isogloss.links.base import Role
from isogloss.links.chain import Tree
from isogloss.links.front_ends import BeyondBandwidthError

FORMAT_VERSION = 1


@dataclass(frozen=True)
class CommonSettings:
    task: ClassVar[str]
    folds: int
    seed: int
    sample_rate: int
    test_corpora: list[str]
    _: KW_ONLY
    # An experiment that was stored without a setting opens with its default.
    kaldi_stages: list[int] = field(default_factory=list)
    whisper_folder: str = ""
    device: str = "cpu"
    speech_detector: str = "sohn"

    def swapped(self, stage: int) -> list[str]:
        """The option that hands a stage's jobs to Kaldi, if they are to be."""
        return ["--kaldi=true"] if stage in self.kaldi_stages else []

    def test_names(self) -> list[str]:
        """Each test corpus's protocol in the results: its number, and the name of its sheet or its folder."""
        names = (
            path.name
            if path.suffix.lower() not in SUFFIXES
            else path.parent.name
            if path.stem == "labels"
            else path.stem
            for path in map(Path, map(os.path.normpath, self.test_corpora))
        )
        return [f"test{number}-{name}" for number, name in enumerate(names, 1)]

    def write(self, path: Path) -> None:
        if path.exists():
            self._stored(path)
        update_text(path, to_json({"format_version": FORMAT_VERSION, "task": self.task, **asdict(self)}))

    @classmethod
    def _stored(cls, path: Path) -> dict[str, Any]:
        if (task := task_of(path)) != cls.task:
            raise InputError(f"{path.parent} is an experiment on {task}, not {cls.task}: choose another --exp")
        return {name: value for name, value in read_json(path).items() if name not in ("format_version", "task")}

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(**cls._stored(path))


def task_of(path: Path) -> str:
    stored = read_json(path)
    if not isinstance(stored, dict) or stored.get("format_version") != FORMAT_VERSION:
        raise InputError(f"{path} is not from an experiment that this release can open: upgrade, or use another --exp")
    return str(stored["task"])


@dataclass(frozen=True)
class Settings(CommonSettings):
    task: ClassVar[str] = "accent"
    systems: list[str]
    protocols: list[str]
    balanced: bool
    keep_extractors: bool
    fusion: FusionSettings
    published: str
    vectors: str = ""
    any_text: bool = False

    def __post_init__(self) -> None:
        self.wanted_protocols()  # refuses an unknown one

    def wanted_protocols(self) -> list[Protocol]:
        """Those asked for, with `full` and any that they take their members from."""
        names = {FULL, *self.protocols, *(protocol_named(name).chooser for name in self.protocols)}
        return [protocol for protocol in PROTOCOLS.values() if protocol.name in names]

    def check_systems(self, rate: int) -> None:
        protocols = self.wanted_protocols()
        for system in Tree(systems_within(self.systems, rate), rate).ends:
            if system.link.role == Role.FRAME_SCORER and any(each.refits_per_speaker for each in protocols):
                raise InputError(f"leave-one-speaker-out refits back ends on vectors, and {system.name} has none")
            if system.has(Role.FRONT_END):
                continue
            if not self.vectors:
                raise InputError(f"{system.name} reads your own vectors: name their scp file with --vectors")
            if cut := [each.name for each in protocols if each.test_view != FULL]:
                raise InputError(
                    f"--vectors has one vector a whole utterance, so it cannot serve the protocol {cut[0]}"
                )
            if self.test_corpora:
                raise InputError("--vectors makes no model, so it cannot classify a --test-corpus")

    @classmethod
    def read(cls, path: Path) -> Self:
        stored = cls._stored(path)
        return cls(**{**stored, "fusion": FusionSettings(**stored["fusion"])})


def systems_within(systems: list[str], rate: int) -> list[str]:
    """The systems, sorted, without those whose front end reaches above the audio."""
    tree, kept, beyond = Tree([], rate), [], None
    for name in sorted(set(systems)):
        try:
            kept.append(tree.add(name))
        except BeyondBandwidthError as error:
            beyond = error
    if unfinished := [node.name for node in kept if node.link.role < Role.CLASSIFIER]:
        raise InputError(f"the system {unfinished[0]} should end in a classifier, such as ldc or ridge")
    if all(node.transductive for node in kept):
        raise beyond or InputError("the configuration has no system that can join the fusion: set systems=(...)")
    return [node.name for node in kept]
