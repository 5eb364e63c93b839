"""The jobs of each stage, in waves. A wave's jobs can run at once, and may read what earlier waves wrote."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

from isogloss.arrays import blocks
from isogloss.errors import InputError
from isogloss.evaluation.folds import ALL, Split
from isogloss.evaluation.protocols import FULL, Protocol
from isogloss.experiment import features
from isogloss.experiment.jobs import Job
from isogloss.experiment.layout import Layout, SplitDir
from isogloss.experiment.preparation import read_inventory
from isogloss.experiment.settings import Settings, systems_within
from isogloss.experiment.training import kept_embeddings
from isogloss.experiment.votes import Experiment
from isogloss.files import update_text
from isogloss.fusion.selection import FUSION
from isogloss.kaldi.data_dir import FILES
from isogloss.kaldi.text_tables import format_pairs
from isogloss.links.base import Role
from isogloss.links.chain import Node, Tree, families

Waves = Iterator[list[Job]]
LAST_STAGE = 7
_SECONDS_PER_SHARD = 1800


def _options(**values: object) -> list[str]:
    def text(value: object) -> str:
        return (
            ",".join(value)
            if isinstance(value, list)
            else str(value).lower()
            if isinstance(value, bool)
            else str(value)
        )

    return [f"--{name.replace('_', '-')}={text(value)}" for name, value in values.items()]


def _data_files(directory: Path, *names: str) -> list[Path]:
    return [directory / name for name in names or FILES]


def _grouped(nodes: Iterable[Node], role: Role) -> Mapping[Node, list[Node]]:
    groups = defaultdict(list)
    for node in nodes:
        groups[node.ancestor(role)].append(node)
    return groups


@dataclass(frozen=True)
class _Use:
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


class Plan:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.settings = Settings.read(layout.settings)

    def waves(self, stage: int) -> Waves:
        stages: list[Callable[[], Waves]] = [
            self._preparation,
            self._features,
            lambda: self._frame_models(self._uses, self._tree),
            lambda: self._embeddings(self._uses, self._tree, "needed" if self.settings.keep_extractors else "none"),
            self._scoring,
            self._fusion,
            self._report,
            self._model,
        ]
        return stages[stage]()

    @cached_property
    def _experiment(self) -> Experiment:
        return Experiment(self.layout, self.settings.seed)

    @cached_property
    def _tree(self) -> Tree:
        systems = systems_within(self.settings.systems, self.layout.rate())
        update_text(self.layout.systems_file, "".join(f"{name}\n" for name in systems))
        return self.layout.tree()

    def _splits(self, protocol: Protocol) -> list[Split]:
        rotations = self._experiment.rotations
        polls = [
            poll
            for rotation in rotations
            for poll in (rotation.test, *(() if protocol.members_from else rotation.inner))
        ]
        return list(dict.fromkeys(poll.split for poll in polls))

    def _lack(self, protocol: Protocol) -> str:
        """Why a protocol cannot run, if it cannot: a corpus may have no pauses, say."""
        experiment = self._experiment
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

    def _use(self, view: str, split: Split, test_views: list[str]) -> _Use:
        """Also writes the lists through which jobs learn of the split: they never see another's labels."""
        directory, experiment = SplitDir(self.layout, view, split.name), self._experiment
        keys = experiment.pieces(view, split.train)
        update_text(directory.train_list, "".join(f"{key}\n" for key in keys))
        update_text(directory.labels, format_pairs({key: experiment.label(view, key) for key in keys}))
        for tested in test_views:
            update_text(
                directory.test_list(tested), "".join(f"{key}\n" for key in experiment.pieces(tested, split.scored))
            )
        return _Use(directory, split, test_views)

    @cached_property
    def _uses(self) -> list[_Use]:
        test_views = defaultdict(set)
        for protocol in self.protocols:
            for split in self._splits(protocol):
                test_views[protocol.train_view, split].add(protocol.test_view)
        return [self._use(view, split, sorted(tested)) for (view, split), tested in test_views.items()]

    @cached_property
    def _tests(self) -> list[Layout]:
        return [self.layout.test(number + 1) for number in range(len(self.settings.test_corpora))]

    def _preparation(self) -> Waves:
        layout, settings = self.layout, self.settings
        corpora = {"corpus": layout} | {f"test{number}": test for number, test in enumerate(self._tests, 1)}
        yield [
            Job(
                f"inspect/{name}",
                ["inspect-audio.py", each.corpus, each.inventory],
                _data_files(each.corpus, "wav.scp", "segments"),
                [each.inventory],
            )
            for name, each in corpora.items()
        ]
        options = _options(folds=settings.folds, seed=settings.seed, sample_rate=settings.sample_rate)
        outputs = [
            *_data_files(layout.data, "wav.scp", "utt2spk", "spk2utt", "utt2lang", "spk2fold"),
            layout.rate_file,
            layout.classes_file,
        ]
        yield [
            Job(
                "folds",
                ["prepare-data.py", *options, layout.root],
                [*_data_files(layout.corpus), layout.inventory],
                outputs,
            )
        ] + [
            Job(
                f"apart/{name}",
                ["check-test-corpus.py", layout.root, test.root],
                [*_data_files(layout.corpus), *_data_files(test.corpus), layout.inventory, test.inventory],
                [],
            )
            for name, test in corpora.items()
            if test is not layout
        ]

    def _features(self) -> Waves:
        layout, data = self.layout, self._experiment.data
        views = sorted(
            {
                view
                for protocol in self.settings.wanted_protocols()
                for view in (protocol.train_view, protocol.test_view)
            }
        )
        front_ends = [node.name for node in self._tree.with_role(Role.FRONT_END)]
        recordings = list(data.by_recording().values())
        seconds = sum(facts.seconds for facts in read_inventory(layout.inventory).values())
        # The shards follow from the corpus alone, so that another --nj redoes nothing.
        parts = blocks(len(recordings), math.ceil(len(recordings) / (2 * math.ceil(seconds / _SECONDS_PER_SHARD / 2))))
        jobs = []
        for shard, part in enumerate(parts, 1):
            listing = features.shard_list(layout, shard)
            data.audio_only(utterance for recording in recordings[part] for utterance, _ in recording).write(listing)
            tables = [
                features.shard_table(layout, view, name, table, shard)
                for view in views
                for name in front_ends
                for table in features.TABLES
            ]
            jobs.append(
                Job(
                    f"shard{shard}",
                    ["compute-front-ends.py", *_options(views=views), layout.root, shard, *front_ends],
                    [*_data_files(listing, "wav.scp", "segments"), layout.rate_file],
                    [
                        *tables,
                        *(table.with_suffix(".ark") for table in tables),
                        *(features.shard_seconds(layout, view, shard) for view in views),
                    ],
                )
            )
        yield jobs
        inputs = [layout.inventory, *(path for job in jobs for path in job.outputs if path.suffix != ".ark")]
        outputs = [
            *(path for view in views for name in front_ends for path in self._frame_tables(view, name)),
            *map(layout.speech_seconds, views),
        ]
        yield [
            Job(
                "join",
                ["join-front-ends.py", *_options(views=views), layout.root, len(parts), *front_ends],
                inputs,
                outputs,
            )
        ]

    def _frame_tables(self, view: str, front_end: str) -> list[Path]:
        return [self.layout.features(view, front_end) / f"{table}.scp" for table in features.TABLES]

    def _frame_inputs(self, use: _Use, node: Node, views: Sequence[str]) -> list[Path]:
        """What the frames that enter `node` are made from."""
        tables = [path for view in views for path in self._frame_tables(view, node.lineage[0].name)]
        return [self.layout.rate_file, *tables, *use.directory.model_files(node.lineage[:-1])]

    def _frame_models(self, uses: Sequence[_Use], tree: Tree) -> Waves:
        by_depth = defaultdict(list)
        for node in tree.nodes.values():
            if node.link.files and node.link.role <= Role.UBM:
                by_depth[sum(bool(earlier.link.files) for earlier in node.lineage)].append(node)
        for depth in sorted(by_depth):
            yield [
                Job(
                    f"train/{use.name}/{family[0].name}",
                    [
                        "train-frame-links.py",
                        *_options(seed=self.settings.seed),
                        *use.arguments,
                        *(node.name for node in family),
                    ],
                    [use.directory.train_list, *self._frame_inputs(use, family[0], [use.directory.view])],
                    list(use.directory.model_files(family)),
                    len(use.split.train),
                )
                for use in uses
                for family in families(by_depth[depth])
            ]

    def _embeddings(self, uses: Sequence[_Use], tree: Tree, keep: str) -> Waves:
        def job(use: _Use, ubm: Node, nodes: list[Node]) -> Job:
            split, options = use.directory, _options(seed=self.settings.seed, test_views=use.test_views, keep=keep)
            tables = [split.vectors(node, view) for node in nodes for view in use.views]
            return Job(
                f"embed/{use.name}/{ubm.name}",
                ["train-embeddings.py", *options, *use.arguments, *(node.name for node in nodes)],
                [*use.lists, *self._frame_inputs(use, nodes[0], use.views)],
                [
                    *tables,
                    *(table.with_suffix(".ark") for table in tables),
                    *(split.novelty(ubm, view) for view in use.views),
                    *split.model_files(kept_embeddings(nodes, keep)),
                ],
                len(use.split.train) * next(split.model_files([ubm])).stat().st_size,
            )

        yield [
            job(use, ubm, nodes)
            for use in uses
            for ubm, nodes in _grouped(tree.with_role(Role.EMBEDDING), Role.UBM).items()
        ]

    def _back_ends(self, uses: Sequence[_Use], tree: Tree, per_speaker: bool = False) -> list[Job]:
        def job(use: _Use, front_end: Node, systems: list[Node]) -> Job:
            split, layout = use.directory, self.layout
            test_views = [FULL] if per_speaker else use.test_views
            options = _options(
                seed=self.settings.seed, balanced=self.settings.balanced, test_views=test_views, per_speaker=per_speaker
            )
            vectors = [split.vectors(node, view) for node in _grouped(systems, Role.EMBEDDING) for view in use.views]
            labels = _data_files(layout.data, "utt2lang", "utt2spk") if per_speaker else [split.labels]
            fitted = [node for node in front_end.descendants() if node.link.role > Role.EMBEDDING and not per_speaker]
            return Job(
                f"{'score-per-speaker' if per_speaker else 'score'}/{use.name}/{front_end.name}",
                ["score-systems.py", *options, *use.arguments, *(node.name for node in systems)],
                [*use.lists, *labels, layout.classes_file, *vectors],
                [
                    *split.model_files(fitted),
                    *(split.scores(node, view, per_speaker) for node in systems for view in test_views),
                ],
                len(use.split.train) * (100 if per_speaker else 1),
            )

        return [
            job(use, front_end, systems)
            for use in uses
            for front_end, systems in _grouped(tree.ends, Role.FRONT_END).items()
        ]

    def _scoring(self) -> Waves:
        jobs = self._back_ends(self._uses, self._tree)
        if any(protocol.refits_per_speaker for protocol in self.protocols):
            outer = {rotation.test.split for rotation in self._experiment.rotations}
            uses = [use for use in self._uses if use.directory.view == FULL and use.split in outer]
            jobs += self._back_ends(uses, self._tree, per_speaker=True)
        yield jobs

    def _held_out_inputs(self, protocols: Iterable[Protocol], systems: Sequence[Node]) -> list[Path]:
        scores = [path for protocol in protocols for path in self._experiment.held_out(protocol).files(systems)]
        return [*_data_files(self.layout.data, "utt2spk", "utt2lang", "spk2fold"), self.layout.systems_file, *scores]

    @cached_property
    def _selections(self) -> dict[tuple[Protocol, str], Path]:
        targets = [ALL, *(rotation.name for rotation in self._experiment.rotations)]
        choosers = [protocol for protocol in self.protocols if not protocol.members_from]
        return {
            (protocol, target): self.layout.selection(protocol.name, target)
            for protocol in choosers
            for target in targets
        }

    @cached_property
    def _protocol_options(self) -> list[str]:
        return _options(seed=self.settings.seed, protocols=[protocol.name for protocol in self.protocols])

    def _fusion(self) -> Waves:
        layout, systems = self.layout, self._tree.ends
        yield [
            Job(
                f"choose/{protocol.name}/{target}",
                ["choose-members.py", *_options(**asdict(self.settings.fusion)), layout.root, protocol.name, target],
                [*self._held_out_inputs([], systems), *self._experiment.for_choosing(protocol, target).files(systems)],
                [selection],
            )
            for (protocol, target), selection in self._selections.items()
        ]
        inputs = [
            *self._held_out_inputs(self.protocols, systems),
            *self._selections.values(),
            layout.corpus / "utt2spk",
        ]
        outputs = [
            layout.fold_results,
            layout.fusion / "utt2hyp",
            *(layout.fused_scores(protocol.name) for protocol in self.protocols),
        ]
        yield [Job("fuse", ["fuse-systems.py", *self._protocol_options, layout.root], inputs, outputs)]

    def _report(self) -> Waves:
        layout, published = self.layout, self.settings.published
        inputs = [
            layout.fold_results,
            *self._selections.values(),
            *self._held_out_inputs(self.protocols, self._tree.ends),
        ]
        inputs += [
            *_data_files(layout.data, "spk2gender", "text", "lang2region"),
            *([Path(published)] if published else []),
        ]
        yield [
            Job(
                "report",
                ["write-report.py", *self._protocol_options, f"--published={published}", layout.root],
                inputs,
                [layout.report],
            )
        ]

    def _model(self) -> Waves:
        layout, speakers = self.layout, frozenset(self._experiment.data.spk2fold)
        members = layout.tree(sorted(layout.fusions(FULL, ALL)[FUSION].weights))
        uses = [self._use(FULL, Split(ALL, speakers, frozenset()), [])]
        yield from self._frame_models(uses, members)
        yield from self._embeddings(uses, members, "all")
        yield self._back_ends(uses, members)
        inputs = [
            *uses[0].directory.model_files(members.nodes.values()),
            *self._held_out_inputs(self.protocols, members.ends),
        ]
        inputs += [layout.selection(FULL, ALL), layout.fold_results, layout.inventory, layout.data / "text"]
        described = layout.model / "model.json"
        copies = [layout.model / node.name / name for node in members.nodes.values() for name in node.link.files]
        yield [Job("export", ["export-model.py", *self._protocol_options, layout.root], inputs, [described, *copies])]
        yield [
            Job(
                f"test{number}",
                ["test-model.py", *_options(seed=self.settings.seed, name=name), layout.model, test.root],
                [described, *copies, *_data_files(test.corpus)],
                [test.results],
            )
            for number, (test, name) in enumerate(zip(self._tests, self.settings.test_names(), strict=True), 1)
        ]
