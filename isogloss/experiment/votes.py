"""Gathering systems' scores on held-out speakers, for stages 5 to 7."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path

import numpy as np

from isogloss.arrays import Array
from isogloss.evaluation.folds import ALL, Poll, Rotation, rotations
from isogloss.evaluation.protocols import Protocol, utterance_of
from isogloss.experiment.layout import Layout, SplitDir
from isogloss.kaldi.data_dir import DataDir
from isogloss.kaldi.tables import read_vectors
from isogloss.links.chain import Node


class Experiment:
    """An experiment's speakers and folds, once stage 0 is done."""

    def __init__(self, layout: Layout, seed: int) -> None:
        self.layout = layout
        self.data = DataDir.read(layout.data)
        self.classes = layout.classes()
        self.rotations: list[Rotation] = rotations(self.data, seed)
        self._pieces: dict[str, dict[str, str]] = {}

    def pieces(self, view: str, speakers: frozenset[str]) -> list[str]:
        if view not in self._pieces:
            self._pieces[view] = self.layout.pieces(view, self.data.utt2spk)
        return [key for key, speaker in self._pieces[view].items() if speaker in speakers]

    def label(self, view: str, key: str) -> str:
        return self.data.utt2lang[utterance_of(view, key)]

    def speaker(self, view: str, key: str) -> str:
        return self.data.utt2spk[utterance_of(view, key)]

    def held_out(self, protocol: Protocol, rotation: Rotation | None = None) -> "Votes":
        """The test speakers of one rotation, or of all."""
        return Votes(self, protocol, [each.test for each in ([rotation] if rotation else self.rotations)])

    def for_choosing(self, protocol: Protocol, target: str) -> "Votes":
        """What the members for a rotation are chosen on. For the final model, `all`, it is the outer folds."""
        if target == ALL:
            return self.held_out(protocol)
        return Votes(self, protocol, next(rotation.inner for rotation in self.rotations if rotation.name == target))


@dataclass
class Votes:
    experiment: Experiment
    protocol: Protocol
    polls: Sequence[Poll]

    @cached_property
    def _parts(self) -> list[tuple[SplitDir, list[str]]]:
        layout, protocol = self.experiment.layout, self.protocol
        parts = (
            (
                SplitDir(layout, protocol.train_view, poll.split.name),
                self.experiment.pieces(protocol.test_view, poll.speakers),
            )
            for poll in self.polls
        )
        return [(split, keys) for split, keys in parts if keys]

    @cached_property
    def keys(self) -> list[str]:
        return [key for _, keys in self._parts for key in keys]

    @cached_property
    def utterances(self) -> list[str]:
        return [utterance_of(self.protocol.test_view, key) for key in self.keys]

    @cached_property
    def truth(self) -> Array:
        return np.searchsorted(
            self.experiment.classes, [self.experiment.data.utt2lang[name] for name in self.utterances]
        )

    @cached_property
    def speakers(self) -> Array:
        return np.array([self.experiment.data.utt2spk[name] for name in self.utterances])

    @cached_property
    def groups(self) -> Array:
        return np.array(list(map(self.experiment.data.group, self.utterances)))

    def _read(self, nodes: Sequence[Node], path: Callable[[SplitDir, Node], Path]) -> Array:
        return np.stack(
            [np.concatenate([read_vectors(path(split, node), keys) for split, keys in self._parts]) for node in nodes]
        )

    def scores(self, nodes: Sequence[Node]) -> dict[str, Array]:
        """Each system's scores, pieces by classes."""
        found = self._read(nodes, lambda split, node: split.scores_under(self.protocol, node))
        return dict(zip((node.name for node in nodes), found, strict=True))

    def fused(self) -> Array:
        """The scores of the `fusion` row."""
        return read_vectors(self.experiment.layout.fused_scores(self.protocol.name), self.keys)

    def novelty(self, nodes: Sequence[Node]) -> Array:
        """Systems by pieces, for the systems that report it."""
        if not (nodes := [node for node in nodes if node.reports_novelty]):
            return np.zeros((0, len(self.keys)))
        return self._read(nodes, lambda split, node: split.novelty(node, self.protocol.test_view))[:, :, 0]

    def files(self, nodes: Sequence[Node]) -> Iterator[Path]:
        for (split, _), node in product(self._parts, nodes):
            yield split.scores_under(self.protocol, node)
            if node.reports_novelty:
                yield split.novelty(node, self.protocol.test_view)
