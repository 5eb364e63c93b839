"""The jobs that train and score systems: stages 2 to 4 on the folds, and stage 7 on all speakers."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from isogloss.evaluation.protocols import FULL
from isogloss.experiment import features
from isogloss.experiment.jobs import Job, Waves, option_words
from isogloss.experiment.layout import Layout, data_files
from isogloss.experiment.scope import Use
from isogloss.experiment.settings import Settings
from isogloss.experiment.training import kept_embeddings
from isogloss.links.base import Role
from isogloss.links.chain import Node, Tree, families


def _grouped(nodes: Iterable[Node], role: Role) -> Mapping[Node, list[Node]]:
    groups = defaultdict(list)
    for node in nodes:
        groups[node.ancestor(role)].append(node)
    return groups


def frame_tables(layout: Layout, view: str, front_end: str) -> list[Path]:
    return [layout.features(view, front_end) / f"{table}.scp" for table in features.TABLES]


def _frame_inputs(use: Use, node: Node, views: Sequence[str]) -> list[Path]:
    """What the frames that enter `node` are made from."""
    tables = [path for view in views for path in frame_tables(use.directory.layout, view, node.lineage[0].name)]
    return [use.directory.layout.rate_file, *tables, *use.directory.model_files(node.lineage[:-1])]


def frame_models(settings: Settings, uses: Sequence[Use], tree: Tree) -> Waves:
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
                    *option_words(seed=settings.seed),
                    *use.arguments,
                    *(node.name for node in family),
                ],
                [use.directory.train_list, *_frame_inputs(use, family[0], [use.directory.view])],
                list(use.directory.model_files(family)),
                len(use.split.train),
            )
            for use in uses
            for family in families(by_depth[depth])
        ]


def embeddings(settings: Settings, uses: Sequence[Use], tree: Tree, keep: str) -> Waves:
    def job(use: Use, ubm: Node, nodes: list[Node]) -> Job:
        split, options = use.directory, option_words(seed=settings.seed, test_views=use.test_views, keep=keep)
        tables = [split.vectors(node, view) for node in nodes for view in use.views]
        return Job(
            f"embed/{use.name}/{ubm.name}",
            ["train-embeddings.py", *options, *use.arguments, *(node.name for node in nodes)],
            [*use.lists, *_frame_inputs(use, nodes[0], use.views)],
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


def back_ends(settings: Settings, uses: Sequence[Use], tree: Tree, per_speaker: bool = False) -> list[Job]:
    def job(use: Use, front_end: Node, systems: list[Node]) -> Job:
        split, layout = use.directory, use.directory.layout
        test_views = [FULL] if per_speaker else use.test_views
        options = option_words(
            seed=settings.seed, balanced=settings.balanced, test_views=test_views, per_speaker=per_speaker
        )
        vectors = [split.vectors(node, view) for node in _grouped(systems, Role.EMBEDDING) for view in use.views]
        labels = data_files(layout.data, "utt2lang", "utt2spk") if per_speaker else [split.labels]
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
