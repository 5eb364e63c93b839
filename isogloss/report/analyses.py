"""The thesis's analyses of an experiment, each as a table."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, reduce
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from isogloss.arrays import Array
from isogloss.evaluation.metrics import balanced_accuracy, confusion
from isogloss.evaluation.protocols import FULL
from isogloss.fusion.selection import FUSION, Fusion
from isogloss.links.base import Role
from isogloss.links.chain import Node
from isogloss.links.classifiers import IterativeLda
from isogloss.links.projections import Projection
from isogloss.report.experiment import Experiment
from isogloss.report.tables import Table
from isogloss.stages.held_out import Scores
from isogloss.stages.utterances import Models, Utterances

_NEAREST_SHOWN = 5
_SECONDS = (2, 5, 12)


def _confusion(tested: Scores) -> Array:
    return confusion(tested.truth, tested.fused().argmax(axis=1), len(tested.classes))


def confusion_table(experiment: Experiment) -> Table:
    rows = zip(experiment.classes, _confusion(experiment.full).tolist(), strict=True)
    return Table([experiment.label, *experiment.classes], [[name, *row] for name, row in rows])


def _ranked(label: str, classes: Sequence[str], values: Array, order: Array, cell: str) -> Table:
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
    return Table([label, *(f"#{place + 1}" for place in range(count))], rows)


def confusions_in_order(experiment: Experiment) -> Table:
    order = np.argsort(-(matrix := _confusion(experiment.full)), axis=1, kind="stable")
    return _ranked(experiment.label, experiment.classes, matrix, order, "{} ({:.0f}%)")


def neighbours(points: Array, shown: Scores, label: str) -> Table:
    present = np.unique(shown.truth)
    means = np.stack([points[shown.truth == each].mean(axis=0) for each in present])
    order = np.argsort(distances := np.linalg.norm(means[:, None] - means, axis=2), axis=1, kind="stable")
    return _ranked(label, [shown.classes[each] for each in present], distances, order, "{} ({:.2f})")


def _accuracies(experiment: Experiment) -> dict[str, float]:
    return {result.system: result.balanced_accuracy for result in experiment.results if result.protocol == FULL}


def projected_space(experiment: Experiment) -> tuple[Array, Scores, str]:
    """Held-out utterances in a discriminant space, with whose they are and what the space is."""
    name, fold = next(iter(experiment.full.by_fold().items()))
    vectors, accuracy = experiment.vectors(fold), _accuracies(experiment)
    projecting = [
        node
        for node in experiment.systems
        if any(isinstance(step.link, Projection) for step in node.lineage) and not node.transductive
        if all(map(Path.exists, vectors.models.files(node.lineage[-2:])))  # the scores may be the user's own
    ]
    if not projecting:
        centred = (fused := experiment.full.fused()) - fused.mean(axis=0)
        space = "the principal axes of the fused scores, as these systems have no separate projection"
        return centred @ np.linalg.svd(centred, full_matrices=False)[2].T, experiment.full, space
    # Each fold has a projection of its own, so only one fold's speakers can share a picture.
    best = max(projecting, key=lambda node: accuracy[node.name])
    vectors.models.load(steps := [node for node in best.lineage if node.link.role == Role.PROJECTION])
    parts = []
    for block, _ in vectors.blocks(best.ancestor(Role.EMBEDDING), fold.parts[0][1]):
        parts.append(reduce(lambda values, node: node.link.apply(values), steps, block))
    return (
        np.vstack(parts)[np.isin(fold.parts[0][1].keys, fold.keys)],
        fold,
        f"the projection of {best.name}, for the speakers of {name}",
    )


def first_dimensions(points: Array, shown: Scores, label: str) -> Table:
    first = np.pad(points[:, :3], ((0, 0), (0, max(0, 3 - points.shape[1])))).tolist()
    rows = [[row.key, row.label, *point] for row, point in zip(shown.rows, first, strict=True)]
    return Table(("utterance", label, "dimension 1", "dimension 2", "dimension 3"), rows, decimals=3)


def _trained_size(node: Node, models: Models) -> int:
    """Gaussians are halved until there are enough frames for them."""
    link: Any = node.link
    if not hasattr(type(link), "trained_gaussians") or not all(map(Path.exists, models.files([node]))):
        return 0
    models.load([node])
    return int(link.trained_gaussians)


def by_size(experiment: Experiment) -> Table:
    """The mean and the best of the single systems at each UBM size and rank."""
    accuracy, splits = _accuracies(experiment), [models for models, _, _ in experiment.full.parts]
    utterances = min(len(Utterances(each.path / "train").keys) for each in splits)  # T has no higher a rank
    size_of = cache(lambda node: min(_trained_size(node, each) for each in splits))
    groups = defaultdict(list)
    for node in (node for node in experiment.systems if not node.transductive):
        size = size_of(node.ancestor(Role.UBM) if node.has(Role.UBM) else node)
        embedding = node.ancestor(Role.EMBEDDING).link if node.has(Role.EMBEDDING) else node.link
        groups[size, embedding.kind, min(getattr(embedding, "rank", 0), utterances)].append(accuracy[node.name])
    rows = [
        (size, kind, rank or "", len(own), float(np.mean(own)), max(own))
        for (size, kind, rank), own in sorted(groups.items())
    ]
    return Table(("Gaussians", "kind", "rank", "systems", "mean balanced %", "best balanced %"), rows)


def _member_weights(fusion: Fusion) -> dict[str, float]:
    same_text = fusion.same_text.weights if fusion.same_text else {}
    return fusion.weights | {f"{name} (on the training text)": weight for name, weight in same_text.items()}


def chosen_systems(experiment: Experiment) -> Table:
    targets = list(selections := experiment.selections())
    weights = [_member_weights(rows[FUSION]) for rows in selections.values()]
    names = sorted(set().union(*weights), key=lambda name: (-sum(each.get(name, 0) for each in weights), name))
    return Table(
        ["system", *targets[:-1], "final model"],
        [[name, *(each.get(name, "") for each in weights)] for name in names],
        decimals=2,
    )


def ga_progress(experiment: Experiment) -> Table:
    rows = [
        (fold, int(record["generation"]), 100 * record["best"], 100 * record["mean"])
        for fold, fusions in list(experiment.selections().items())[:-1]
        # A two-level fusion has no search of its own, so its first projection's is shown.
        for record in next((fusion.history for fusion in fusions.values() if fusion.history), [])
    ]
    return Table(("chosen for", "generation", "best fitness %", "mean fitness %"), rows)


def by_protocol(experiment: Experiment) -> Table:
    protocols = experiment.protocols()
    recalls = [(np.diag(_confusion(tested)).tolist(), set(tested.truth)) for tested in protocols.values()]
    rows = [
        [name, *(own[number] if number in present else "" for own, present in recalls)]
        for number, name in enumerate(experiment.classes)
    ]
    return Table([experiment.label, *protocols], rows)


def by_gender(experiment: Experiment) -> Table:
    tested, speakers = experiment.full, experiment.full.column("speaker")
    genders = np.array([experiment.data.spk2gender.get(speaker, "") for speaker in speakers])
    correct = tested.fused().argmax(axis=1) == tested.truth
    rows = [
        (
            name,
            len(set(speakers[own])),
            float(balanced_accuracy(correct[own], tested.truth[own])),
            float(100 * correct[own].mean()),
        )
        for name, own in (("female", genders == "f"), ("male", genders == "m"))
        if own.any()
    ]
    return Table(("gender", "speakers", "balanced %", "accuracy %"), rows)


def confidences(experiment: Experiment) -> dict[str, tuple[Array, Array]]:
    """Measures of confidence, each with whether the answer was right. None is a probability."""
    tested, systems, fused = experiment.full, experiment.systems, experiment.full.fused()
    runner_up, top = np.sort(fused, axis=1)[:, -2:].T
    found = {"fusion: lead over the runner-up": (top - runner_up, fused.argmax(axis=1) == tested.truth)}
    iterative = [node for node in systems if isinstance(node.link, IterativeLda) and node.link.method == 2]
    for kind in sorted({node.link.kind for node in iterative}):
        scores = np.stack(list(tested.of([node for node in iterative if node.link.kind == kind]).values()))
        found[f"{kind}: share of rounds ranked first"] = (
            scores.max(axis=2).ravel(),
            (scores.argmax(axis=2) == tested.truth).ravel(),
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


def recall_by_seconds(experiment: Experiment) -> Table:
    """Over whole utterances and the clips cut from them, all scored by systems that trained on whole ones."""
    lists = [own for name, own in experiment.protocols().items() if name == FULL or name.startswith("clip-")]
    truth, seconds = (
        np.hstack(each) for each in zip(*((own.truth, own.column("seconds")) for own in lists), strict=True)
    )
    correct = np.hstack([own.fused().argmax(axis=1) for own in lists]) == truth
    spans = np.digitize(seconds.astype(float), _SECONDS)
    names = [
        f"under {_SECONDS[0]} s",
        *(f"{low} to {high} s" for low, high in pairwise(_SECONDS)),
        f"over {_SECONDS[-1]} s",
    ]

    def cell(own: Array) -> str:
        return f"{100 * own.mean():.0f} ({len(own)})" if len(own) else ""

    rows = [
        [name, *(cell(correct[(truth == number) & (spans == span)]) for span in np.unique(spans))]
        for number, name in enumerate(experiment.classes)
    ]
    return Table([experiment.label, *(names[span] for span in np.unique(spans))], rows)
