"""A run's settings, as the recipe hands them over."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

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

    def test_names(self) -> list[str]:
        """Each test corpus's protocol in the results: its number, and the name of its folder."""
        folders = (
            path.parent if path.suffix.lower() in (".csv", ".tsv") else path for path in map(Path, self.test_corpora)
        )
        return [f"test{number}-{folder.name}" for number, folder in enumerate(folders, 1)]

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

    def __post_init__(self) -> None:
        self.wanted_protocols()  # refuses an unknown one

    def wanted_protocols(self) -> list[Protocol]:
        """Those asked for, with `full` and any that they take their members from."""
        names = {FULL, *self.protocols, *(protocol_named(name).chooser for name in self.protocols)}
        return [protocol for protocol in PROTOCOLS.values() if protocol.name in names]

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
    if unfinished := [node.name for node in kept if node.link.role != Role.CLASSIFIER]:
        raise InputError(f"the system {unfinished[0]} should end in a classifier, such as ldc or ridge")
    if all(node.transductive for node in kept):
        raise beyond or InputError("the configuration has no system that can join the fusion: set systems=(...)")
    return [node.name for node in kept]
