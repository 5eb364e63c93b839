"""Systems' scores on speakers that they were not trained on, gathered from the splits for stages 5 to 7."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from isogloss.arrays import Array
from isogloss.errors import InputError
from isogloss.evaluation.background import own_classes
from isogloss.evaluation.folds import ALL
from isogloss.fusion.selection import Fusion
from isogloss.io.files import read_json, read_text
from isogloss.io.tables import read_vectors
from isogloss.links.chain import Node, Tree
from isogloss.stages.utterances import Models, Utterances

PROTOCOLS_FILE = "protocols.json"


class Row(NamedTuple):
    """A line of a `.list` file."""

    key: str
    utterance: str  # that it is an excerpt of
    speaker: str
    group: str
    label: str
    seconds: str  # of speech
    fold: str
    split: str  # the folder of the models that scored it, from the list's own folder
    data: str  # the data directory in that folder


class Scores:
    def __init__(self, path: Path, rows: Iterable[Row] | None = None, with_background: bool = False) -> None:
        """Classes of unknown speech have neither rows nor columns, unless they are asked for."""
        self.path, self._with_background = path, with_background
        self.rows = [Row(*line.split()) for line in read_text(path).splitlines()] if rows is None else list(rows)
        if self.rows and not with_background:
            self.rows = [row for row in self.rows if row.label in self.classes]
        self.keys = [row.key for row in self.rows]

    def column(self, name: str) -> Array:
        return np.array([getattr(row, name) for row in self.rows])

    @cached_property
    def parts(self) -> list[tuple[Models, Utterances, list[str]]]:
        """Each split's models, the data directory that they scored, and the keys that count here."""
        return [
            (Models(folder), Utterances(folder / data), [row.key for row in rows])
            for (split, data), rows in groupby(self.rows, lambda row: (row.split, row.data))
            for folder in [(self.path.parent / split).resolve()]
        ]

    @cached_property
    def training(self) -> Utterances:
        return Utterances((self.path.parent / self.rows[0].split).resolve() / "train")

    @cached_property
    def classes(self) -> list[str]:
        return own_classes(self.training.classes())

    @cached_property
    def is_class(self) -> Array:
        """For each column of a system's scores."""
        return np.isin(self.training.classes(), self.classes)

    @cached_property
    def truth(self) -> Array:
        return np.searchsorted(self.classes, self.column("label"))

    @cached_property
    def calibration_parts(self) -> Array:
        """The folds or, with only one, two halves of the speakers. Each is calibrated on the rest."""
        folds = np.unique(self.column("fold"), return_inverse=True)[1]
        return folds if folds.any() else np.unique(self.column("group"), return_inverse=True)[1] % 2

    @cached_property
    def seconds(self) -> Array:
        return self.column("seconds").astype(float)

    def tree(self, chains: Iterable[str]) -> Tree:
        return self.training.tree(chains)

    def by_fold(self) -> dict[str, "Scores"]:
        return {
            fold: Scores(self.path, rows, self._with_background)
            for fold, rows in groupby(self.rows, lambda row: row.fold)
        }

    def covers(self, node: Node) -> bool:
        return self.parts[0][1].has_features_for(node)

    def _read(self, node: Node, place: Callable[[Models, Node, str], Path]) -> Array:
        return np.concatenate([read_vectors(place(models, node, data.tag), keys) for models, data, keys in self.parts])

    def of(self, nodes: Iterable[Node]) -> dict[str, Array]:
        """Each system's scores, utterances by classes."""
        found = {node.name: self._read(node, Models.scores) for node in nodes}
        if odd := [name for name, scores in found.items() if scores.shape[1] != len(self.is_class)]:
            raise InputError(f"the scores of {odd[0]} should have a value for each of {len(self.is_class)} classes")
        return found if self._with_background else {name: each[:, self.is_class] for name, each in found.items()}

    def novelty(self, nodes: Sequence[Node]) -> Array:
        """Systems by utterances, for the systems that report it."""
        found = [self._read(node, Models.novelty)[:, 0] for node in nodes if node.reports_novelty]
        return np.reshape(found, (len(found), len(self.keys)))

    def fused(self) -> Array:
        """The scores of the row `fusion`, once stage 5 has run."""
        return read_vectors(self.path.with_name("scores.ark"), self.keys)


def held_out(fusion: Path, folder: str, with_background: bool = False) -> Scores:
    """A protocol's test folds."""
    return Scores(fusion / folder / f"{ALL}.list", with_background=with_background)


def read_selection(path: Path) -> dict[str, Fusion]:
    """The members of each row of the results."""
    return {row: Fusion.from_stored(stored) for row, stored in read_json(path).items()}
