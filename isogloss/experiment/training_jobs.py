"""The jobs that train and score systems: stages 2 to 4 on the folds, and stage 7 on all speakers."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from isogloss.evaluation.protocols import FULL
from isogloss.experiment import features
from isogloss.experiment.frame_source import warping
from isogloss.experiment.jobs import Job, Waves, option_words
from isogloss.experiment.layout import Layout, data_files, read_list
from isogloss.experiment.scope import Use
from isogloss.experiment.settings import Settings
from isogloss.experiment.training import kept_embeddings
from isogloss.kaldi.statistics_files import MOST_HELD
from isogloss.links.base import Role
from isogloss.links.chain import Node, Tree, families


def _grouped(nodes: Iterable[Node], key: Callable[[Node], Node | None]) -> Mapping[Any, list[Node]]:
    groups = defaultdict(list)
    for node in nodes:
        groups[key(node)].append(node)
    return groups


def frame_tables(layout: Layout, view: str, node: Node) -> list[Path]:
    folder = layout.features(view, node.lineage[0].name)
    return [folder / f"{table}.scp" for table in features.front_end(node).tables]


def _frame_inputs(use: Use, node: Node, views: Sequence[str]) -> list[Path]:
    """What the frames that enter `node` are made from."""
    tables = [path for view in views for path in frame_tables(use.directory.layout, view, node)]
    warps = [use.directory.warps(each, view) for each in warping(node.lineage[:-1]) for view in views]
    return [use.directory.layout.rate_file, *tables, *warps, *use.directory.model_files(node.lineage[:-1])]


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
                    *settings.swapped(2),
                    *use.arguments,
                    *(node.name for node in family),
                ],
                [use.directory.train_list, *_frame_inputs(use, family[0], [use.directory.view])],
                list(use.directory.model_files(family)),
                len(use.split.train),
                on_device=family[0].link.role == Role.UBM,
            )
            for use in uses
            for family in families(by_depth[depth])
        ]
        yield [
            Job(
                f"warp/{use.name}/{node.name}",
                ["choose-warps.py", *option_words(views=use.views), *use.arguments, node.name],
                [*_frame_inputs(use, node, use.views), *use.directory.model_files([node])],
                [use.directory.warps(node, view) for view in use.views],
            )
            for use in uses
            for node in warping(by_depth[depth])
        ]


def _statistics_jobs(settings: Settings, use: Use, nodes: Sequence[Node]) -> list[Job]:
    """T goes over its statistics many times. For a large corpus, many jobs take them, and they stay on disk."""
    pieces, ubm = len(read_list(use.directory.train_list)), nodes[0].parent
    if pieces <= MOST_HELD or settings.swapped(3) or not ubm or not any(node.link.files for node in nodes):
        return []
    parts = math.ceil(pieces / MOST_HELD)
    return [
        Job(
            f"statistics/{use.name}/{ubm.name}/part{part}",
            ["accumulate-statistics.py", *option_words(part=part, parts=parts), *use.arguments, ubm.name],
            [use.directory.train_list, *_frame_inputs(use, nodes[0], [use.directory.view])],
            [use.directory.statistics(ubm, part)],
            on_device=True,
        )
        for part in range(1, parts + 1)
    ]


def embeddings(settings: Settings, uses: Sequence[Use], tree: Tree, keep: str) -> Waves:
    def job(use: Use, nodes: list[Node], stored: list[Path]) -> Job:
        split, first = use.directory, nodes[0]
        source = first.ancestor(Role.UBM) if first.has(Role.UBM) else first
        options = option_words(seed=settings.seed, test_views=use.test_views, keep=keep)
        options += (option_words(parts=len(stored)) if stored else []) + settings.swapped(3)
        tables = [split.vectors(node, view) for node in nodes for view in use.views]
        return Job(
            f"embed/{use.name}/{source.name}",
            ["train-embeddings.py", *options, *use.arguments, *(node.name for node in nodes)],
            [*use.lists, *_frame_inputs(use, first, use.views), *stored],
            [
                *tables,
                *(table.with_suffix(".ark") for table in tables),
                *(split.novelty(first, view) for view in use.views if first.reports_novelty),
                *split.model_files(kept_embeddings(nodes, keep)),
            ],
            len(use.split.train) * sum(path.stat().st_size for path in split.model_files([source])),
            on_device=True,
        )

    computed = [node for node in tree.with_role(Role.EMBEDDING) if node.parent]
    groups = _grouped(computed, lambda node: node.parent if node.has(Role.UBM) else node).values()
    work = [(use, nodes, _statistics_jobs(settings, use, nodes)) for use in uses for nodes in groups]
    yield [each for _, _, parts in work for each in parts]
    jobs = [job(use, nodes, [part.outputs[0] for part in parts]) for use, nodes, parts in work]
    if len(computed) < len(tree.with_role(Role.EMBEDDING)):
        layout, source = uses[0].directory.layout, Path(settings.vectors)
        outputs = [layout.own_vectors, layout.own_vectors.with_suffix(".ark")]
        jobs.append(
            Job("import", ["import-vectors.py", layout.root, source], [source, layout.speech_seconds(FULL)], outputs)
        )
    yield jobs


def scoring_inputs(use: Use, systems: Sequence[Node]) -> list[Path]:
    split, layout = use.directory, use.directory.layout
    if systems[0].has(Role.EMBEDDING):
        return list(dict.fromkeys(split.vectors(node, view) for node in systems for view in use.views))
    genders = [layout.data / "spk2gender", layout.guessed_genders] * any(node.link.gendered for node in systems)
    return [*_frame_inputs(use, systems[0], use.views), split.speakers, *genders]


def back_ends(settings: Settings, uses: Sequence[Use], tree: Tree, per_speaker: bool = False) -> list[Job]:
    def job(use: Use, name: str, systems: list[Node]) -> Job:
        split, layout = use.directory, use.directory.layout
        test_views = [FULL] if per_speaker else use.test_views
        options = option_words(
            seed=settings.seed, balanced=settings.balanced, test_views=test_views, per_speaker=per_speaker
        )
        labels = data_files(layout.data, "utt2lang", "utt2spk", "spk2group") if per_speaker else [split.labels]
        steps = dict.fromkeys(node for system in systems for node in system.lineage)
        fitted = [node for node in steps if node.link.role > Role.EMBEDDING and not per_speaker]
        return Job(
            f"{'score-per-speaker' if per_speaker else 'score'}/{use.name}/{name}",
            ["score-systems.py", *options, *settings.swapped(4), *use.arguments, *(node.name for node in systems)],
            [*use.lists, *labels, layout.classes_file, *scoring_inputs(use, systems)],
            [
                *split.model_files(fitted),
                *(split.scores(node, view, per_speaker) for node in systems for view in test_views),
            ],
            len(use.split.train) * (100 if per_speaker else 1),
        )

    # Back ends are quick, so one process serves all of a front end's. Scoring frames is not.
    by_front_end = _grouped(tree.with_role(Role.CLASSIFIER), lambda node: node.lineage[0])
    groups = {front_end.name: systems for front_end, systems in by_front_end.items()}
    groups |= {family[0].name: family for family in families(tree.with_role(Role.FRAME_SCORER))}
    return [job(use, name, systems) for use in uses for name, systems in groups.items()]
