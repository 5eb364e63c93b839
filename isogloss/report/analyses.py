"""The thesis's analyses of an experiment, each as a table."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from isogloss.arrays import Array
from isogloss.evaluation.folds import ALL
from isogloss.evaluation.metrics import balanced_accuracy, confusion
from isogloss.evaluation.protocols import FULL, Protocol
from isogloss.evaluation.results import Result
from isogloss.experiment.layout import SplitDir, read_list
from isogloss.experiment.votes import Experiment, Votes
from isogloss.fusion.selection import FUSION, Fusion
from isogloss.kaldi.tables import read_vectors
from isogloss.links.base import Role
from isogloss.links.chain import Node
from isogloss.links.classifiers import IterativeLda
from isogloss.links.projections import Projection
from isogloss.report.tables import Table

_NEAREST_SHOWN = 5


def _confusion(votes: Votes) -> Array:
    return confusion(votes.truth, votes.fused().argmax(axis=1), len(votes.experiment.classes))


def confusion_table(votes: Votes) -> Table:
    classes = votes.experiment.classes
    return Table(
        ["accent", *classes], [[name, *row] for name, row in zip(classes, _confusion(votes).tolist(), strict=True)]
    )


def _ranked(classes: Sequence[str], values: Array, order: Array, cell: str) -> Table:
    count = min(_NEAREST_SHOWN, len(classes) - 1)
    rows = []
    for own, name in enumerate(classes):
        others = [other for other in order[own] if other != own][:count]
        rows.append(
            [
                name,
                *(
                    cell.format(classes[other], values[own, other]) if values[own, other] > 0 else ""
                    for other in others
                ),
            ]
        )
    return Table(["accent", *(f"#{place + 1}" for place in range(count))], rows)


def confusions_in_order(votes: Votes) -> Table:
    matrix = _confusion(votes)
    return _ranked(votes.experiment.classes, matrix, np.argsort(-matrix, axis=1, kind="stable"), "{} ({:.0f}%)")


def neighbours(points: Array, truth: Array, classes: Sequence[str]) -> Table:
    present = np.unique(truth)
    means = np.stack([points[truth == label].mean(axis=0) for label in present])
    distances = np.linalg.norm(means[:, None] - means, axis=2)
    return _ranked(
        [classes[label] for label in present], distances, np.argsort(distances, axis=1, kind="stable"), "{} ({:.2f})"
    )


def projected_space(votes: Votes, systems: Sequence[Node], results: Sequence[Result]) -> tuple[Array, Votes, str]:
    """Held-out utterances in a discriminant space, with whose they are and what the space is."""
    experiment = votes.experiment
    accuracy = {result.system: result.balanced_accuracy for result in results if result.protocol == FULL}
    projecting = [
        node
        for node in systems
        if any(isinstance(step.link, Projection) for step in node.lineage) and not node.transductive
    ]
    if not projecting:
        centred = votes.fused() - votes.fused().mean(axis=0)
        axes = np.linalg.svd(centred, full_matrices=False)[2]
        return (
            centred @ axes.T,
            votes,
            "the principal axes of the fused scores, as these systems have no separate projection",
        )
    # Each fold has a projection of its own, so only one fold's speakers can share a picture.
    best, rotation = max(projecting, key=lambda node: accuracy[node.name]), experiment.rotations[0]
    fold, split = (
        experiment.held_out(votes.protocol, rotation),
        SplitDir(experiment.layout, FULL, rotation.test.split.name),
    )
    steps = [node for node in best.lineage if node.link.role == Role.PROJECTION]
    split.load(steps)
    points = read_vectors(split.vectors(best, FULL), fold.keys)
    for node in steps:
        points = node.link.apply(points)
    return points, fold, f"the projection of {best.name}, for the speakers of {rotation.name}"


def first_dimensions(points: Array, votes: Votes) -> Table:
    shown = np.pad(points[:, :3], ((0, 0), (0, max(0, 3 - points.shape[1])))).tolist()
    rows = [
        [key, votes.experiment.classes[label], *point]
        for key, label, point in zip(votes.keys, votes.truth, shown, strict=True)
    ]
    return Table(("utterance", "accent", "dimension 1", "dimension 2", "dimension 3"), rows, decimals=3)


def _trained_size(node: Node, split: SplitDir) -> int:
    """Gaussians are halved until there are enough frames for them."""
    split.load([node])
    link: Any = node.link
    return int(link.trained_gaussians)


def by_size(experiment: Experiment, systems: Sequence[Node], results: Sequence[Result]) -> Table:
    """The mean and the best of the single systems at each UBM size and rank."""
    accuracy = {result.system: result.balanced_accuracy for result in results if result.protocol == FULL}
    splits = [SplitDir(experiment.layout, FULL, rotation.test.split.name) for rotation in experiment.rotations]
    utterances = min(len(read_list(split.train_list)) for split in splits)  # T has no higher a rank
    size_of = cache(lambda node: min(_trained_size(node, split) for split in splits))
    groups = defaultdict(list)
    for node in (node for node in systems if not node.transductive):
        mixture = node.ancestor(Role.UBM) if node.has(Role.UBM) else node
        size = size_of(mixture) if hasattr(type(mixture.link), "trained_gaussians") else 0
        embedding = node.ancestor(Role.EMBEDDING).link if node.has(Role.EMBEDDING) else node.link
        groups[size, embedding.kind, min(getattr(embedding, "rank", 0), utterances)].append(accuracy[node.name])
    rows = [
        (size, kind, rank or "", len(found), float(np.mean(found)), max(found))
        for (size, kind, rank), found in sorted(groups.items())
    ]
    return Table(("Gaussians", "kind", "rank", "systems", "mean balanced %", "best balanced %"), rows)


def _member_weights(fusion: Fusion) -> dict[str, float]:
    familiar = fusion.familiar.weights if fusion.familiar else {}
    return fusion.weights | {f"{name} (familiar speech)": weight for name, weight in familiar.items()}


def chosen_systems(experiment: Experiment) -> Table:
    targets = [*(rotation.name for rotation in experiment.rotations), ALL]
    weights = [_member_weights(experiment.layout.fusions(FULL, target)[FUSION]) for target in targets]
    names = sorted(set().union(*weights), key=lambda name: (-sum(each.get(name, 0) for each in weights), name))
    return Table(
        ["system", *targets[:-1], "final model"],
        [[name, *(each.get(name, "") for each in weights)] for name in names],
        decimals=2,
    )


def ga_progress(experiment: Experiment) -> Table:
    rows = [
        (rotation.name, int(record["generation"]), 100 * record["best"], 100 * record["mean"])
        for rotation in experiment.rotations
        for fusions in [experiment.layout.fusions(FULL, rotation.name)]
        # A two-level fusion has no search of its own, so its first projection's is shown.
        for record in next(fusion.history for fusion in fusions.values() if fusion.history)
    ]
    return Table(("chosen for", "generation", "best fitness %", "mean fitness %"), rows)


def by_protocol(experiment: Experiment, protocols: Sequence[Protocol]) -> Table:
    recalls = np.column_stack([np.diag(_confusion(experiment.held_out(protocol))) for protocol in protocols]).tolist()
    return Table(
        ["accent", *(protocol.name for protocol in protocols)],
        [[name, *row] for name, row in zip(experiment.classes, recalls, strict=True)],
    )


def by_gender(votes: Votes) -> Table:
    genders = np.array([votes.experiment.data.spk2gender.get(speaker, "") for speaker in votes.speakers])
    correct = votes.fused().argmax(axis=1) == votes.truth
    rows = [
        (
            name,
            len(set(votes.speakers[own])),
            float(balanced_accuracy(correct[own], votes.truth[own])),
            float(100 * correct[own].mean()),
        )
        for name, own in (("female", genders == "f"), ("male", genders == "m"))
        if own.any()
    ]
    return Table(("gender", "speakers", "balanced %", "accuracy %"), rows)


def confidences(votes: Votes, systems: Sequence[Node]) -> dict[str, tuple[Array, Array]]:
    """Measures of confidence, each with whether the answer was right. None is a probability."""
    fused = votes.fused()
    runner_up, top = np.sort(fused, axis=1)[:, -2:].T
    found = {"fusion: lead over the runner-up": (top - runner_up, fused.argmax(axis=1) == votes.truth)}
    iterative = [node for node in systems if isinstance(node.link, IterativeLda) and node.link.method == 2]
    for kind in sorted({node.link.kind for node in iterative}):
        scores = np.stack(list(votes.scores([node for node in iterative if node.link.kind == kind]).values()))
        found[f"{kind}: share of rounds ranked first"] = (
            scores.max(axis=2).ravel(),
            (scores.argmax(axis=2) == votes.truth).ravel(),
        )
    return found


def confidence_table(measures: dict[str, tuple[Array, Array]]) -> Table:
    rows = [
        (name, answers, len(own), float(own.mean()), *np.percentile(own, [25, 50, 75]).tolist())
        for name, (values, correct) in measures.items()
        for answers, own in (("right", values[correct]), ("wrong", values[~correct]))
        if len(own)
    ]
    return Table(
        ("measure", "answers", "count", "mean", "lower quartile", "median", "upper quartile"), rows, decimals=2
    )
