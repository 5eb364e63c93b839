"""What a run covers: its systems, the protocols that its corpus allows, and the splits that those need."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from isogloss.errors import InputError
from isogloss.evaluation.folds import Split
from isogloss.evaluation.protocols import FULL, Protocol
from isogloss.experiment.layout import Layout, SplitDir
from isogloss.experiment.settings import Settings, systems_within
from isogloss.experiment.votes import Experiment
from isogloss.files import update_text
from isogloss.kaldi.text_tables import format_pairs
from isogloss.links.chain import Tree


@dataclass(frozen=True)
class Use:
    """A split in one view, and the views that its models score."""

    directory: SplitDir
    split: Split
    test_views: list[str]

    @property
    def name(self) -> str:
        return f"{self.directory.view}/{self.split.name}"

    @property
    def arguments(self) -> list[object]:
        return [self.directory.layout.root, self.directory.view, self.split.name]

    @property
    def lists(self) -> list[Path]:
        return [self.directory.train_list, *map(self.directory.test_list, self.test_views)]

    @property
    def views(self) -> list[str]:
        return sorted({self.directory.view, *self.test_views})


class Scope:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.settings = Settings.read(layout.settings)

    @cached_property
    def experiment(self) -> Experiment:
        return Experiment(self.layout, self.settings.seed)

    @cached_property
    def tree(self) -> Tree:
        systems = systems_within(self.settings.systems, self.layout.rate())
        update_text(self.layout.systems_file, "".join(f"{name}\n" for name in systems))
        return self.layout.tree()

    def _splits(self, protocol: Protocol) -> list[Split]:
        rotations = self.experiment.rotations
        polls = [
            poll
            for rotation in rotations
            for poll in (rotation.test, *(() if protocol.members_from else rotation.inner))
        ]
        return list(dict.fromkeys(poll.split for poll in polls))

    def _lack(self, protocol: Protocol) -> str:
        """Why a protocol cannot run, if it cannot: a corpus may have no pauses, say."""
        experiment = self.experiment
        for split in self._splits(protocol):
            labels = {
                experiment.label(protocol.train_view, key)
                for key in experiment.pieces(protocol.train_view, split.train)
            }
            if len(labels) < 2 or not experiment.pieces(protocol.test_view, split.scored):
                return f"the split {split.name} has fewer than two classes to train on, or nothing to test"
        return ""

    @cached_property
    def protocols(self) -> list[Protocol]:
        wanted = self.settings.wanted_protocols()
        lacks = {protocol.name: self._lack(protocol) for protocol in wanted}
        if lacks[FULL]:
            raise InputError(f"{lacks[FULL]}: add speakers, or spread each class over the folds")
        return [protocol for protocol in wanted if not lacks[protocol.name] and not lacks[protocol.chooser]]

    def use(self, view: str, split: Split, test_views: list[str]) -> Use:
        """Also writes the lists through which jobs learn of the split: they never see another's labels."""
        directory, experiment = SplitDir(self.layout, view, split.name), self.experiment
        keys = experiment.pieces(view, split.train)
        update_text(directory.train_list, "".join(f"{key}\n" for key in keys))
        update_text(directory.labels, format_pairs({key: experiment.label(view, key) for key in keys}))
        update_text(directory.speakers, format_pairs({key: experiment.speaker(view, key) for key in keys}))
        for tested in test_views:
            update_text(
                directory.test_list(tested), "".join(f"{key}\n" for key in experiment.pieces(tested, split.scored))
            )
        return Use(directory, split, test_views)

    @cached_property
    def uses(self) -> list[Use]:
        test_views = defaultdict(set)
        for protocol in self.protocols:
            for split in self._splits(protocol):
                test_views[protocol.train_view, split].add(protocol.test_view)
        return [self.use(view, split, sorted(tested)) for (view, split), tested in test_views.items()]
