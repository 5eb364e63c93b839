"""A data directory with its features, and a folder of models, as the programs of stages 2 to 4 see them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from isogloss.errors import InputError
from isogloss.evaluation.protocols import COPIES
from isogloss.io.files import read_text
from isogloss.io.text_tables import read_pairs
from isogloss.io.tracing import is_there
from isogloss.links.base import Role
from isogloss.links.chain import Node, Tree

FEATURES_FILE, LEAVE_ONE_OUT = "feats.dir", "leave_one_out"


class Utterances:
    """Its features are in `feats/`, or in the folder that its `feats.dir` names. Each table is read only if needed."""

    def __init__(self, path: Path, with_copies: bool = False) -> None:
        if not is_there(path / "utt2spk"):
            raise InputError(f"{path} is not a data directory: it has no utt2spk")
        self.path = path
        self._parts = [path, path / COPIES] if with_copies and is_there(path / COPIES / "utt2spk") else [path]

    def for_training(self, node: Node) -> "Utterances":
        """With the varied copies in its folder `copies`, if the node's front end is computed for them."""
        return Utterances(self.path, node.front_end is not None and node.front_end.takes_copies)

    @property
    def tag(self) -> str:
        """What the tables made from `test.last-part` add to their names. Those of `train` and `test` add nothing."""
        return self.path.suffix

    def has_features_for(self, node: Node) -> bool:
        return self.tag != f".{COPIES}" or (node.front_end is not None and node.front_end.takes_copies)

    @cached_property
    def feature_folders(self) -> list[Path]:
        named = (part / FEATURES_FILE for part in self._parts)
        return [(file.parent / (read_text(file).strip() if is_there(file) else "feats")).resolve() for file in named]

    def table(self, name: str) -> dict[str, str]:
        return {
            key: value
            for part in self._parts
            if is_there(part / name)
            for key, value in read_pairs(part / name).items()
        }

    @cached_property
    def keys(self) -> list[str]:
        return list(self.table("utt2spk"))

    def column(self, name: str) -> list[str]:
        table = self.table(name)
        if missing := [key for key in self.keys if key not in table]:
            raise InputError(f"{self.path / name} lacks {missing[0]}")
        return [table[key] for key in self.keys]

    def classes(self) -> list[str]:
        """All that the experiment has, which may be more than one split has."""
        listed = self.path / "classes"
        return read_text(listed).split() if is_there(listed) else sorted(set(self.column("utt2lang")))

    def tree(self, chains: Iterable[str]) -> Tree:
        return Tree(chains, int(read_text(self.feature_folders[0] / "sample_rate")))


def by_tag(sets: Iterable[Utterances]) -> dict[str, list[Utterances]]:
    """Those with one tag share their tables."""
    groups: dict[str, list[Utterances]] = {}
    for each in sets:
        groups.setdefault(each.tag, []).append(each)
    return groups


@dataclass(frozen=True)
class Models:
    """All that is learnt from one set of speakers. Each link has the folder that its chain names."""

    path: Path

    def folder(self, node: Node) -> Path:
        return self.path / node.name

    def files(self, nodes: Iterable[Node]) -> Iterator[Path]:
        return (self.folder(node) / name for node in nodes for name in node.link.files)

    def load(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            node.link.load(self.folder(node))

    def vectors(self, node: Node, tag: str) -> Path:
        embedding = node.ancestor(Role.EMBEDDING)
        return self.folder(embedding) / f"{embedding.link.table}{tag}.scp"

    def warps(self, node: Node, tag: str) -> Path:
        """Each utterance's warp factor, as its number from the lowest."""
        return self.folder(node) / f"warps{tag}.txt"

    def novelty(self, node: Node, tag: str) -> Path:
        return self.folder(node.ancestor(Role.UBM)) / f"novelty{tag}.ark"

    def scores(self, node: Node, tag: str) -> Path:
        return self.folder(node) / f"scores{tag}.ark"
