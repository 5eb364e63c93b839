"""A run's settings, as the recipe hands them over."""

from dataclasses import asdict, dataclass
from pathlib import Path

from isogloss.errors import InputError
from isogloss.evaluation.protocols import FULL, PROTOCOLS, Protocol, protocol_named
from isogloss.files import read_json, to_json, update_text
from isogloss.fusion.selection import FusionSettings
from isogloss.links.base import Role
from isogloss.links.chain import Tree
from isogloss.links.front_ends import BeyondBandwidthError

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Settings:
    systems: list[str]
    protocols: list[str]
    folds: int
    seed: int
    sample_rate: int
    balanced: bool
    keep_extractors: bool
    fusion: FusionSettings
    published: str
    test_corpora: list[str]

    def __post_init__(self) -> None:
        self.wanted_protocols()

    def wanted_protocols(self) -> list[Protocol]:
        """Those asked for, with `full` and any that they take their members from."""
        names = {FULL, *self.protocols, *(protocol_named(name).chooser for name in self.protocols)}
        return [protocol for protocol in PROTOCOLS.values() if protocol.name in names]

    def test_names(self) -> list[str]:
        """Each test corpus's protocol in the results: its number, and the name of its folder."""
        folders = (
            path.parent if path.suffix.lower() in (".csv", ".tsv") else path for path in map(Path, self.test_corpora)
        )
        return [f"test{number}-{folder.name}" for number, folder in enumerate(folders, 1)]

    def write(self, path: Path) -> None:
        if path.exists():
            _stored(path)
        update_text(path, to_json({"format_version": FORMAT_VERSION, **asdict(self)}))

    @classmethod
    def read(cls, path: Path) -> "Settings":
        stored = _stored(path)
        return cls(**{**stored, "fusion": FusionSettings(**stored["fusion"])})


def _stored(path: Path) -> dict:
    stored = read_json(path)
    if not isinstance(stored, dict) or stored.pop("format_version", None) != FORMAT_VERSION:
        raise InputError(f"{path} is not from an experiment that this release can open: upgrade, or use another --exp")
    return stored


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
