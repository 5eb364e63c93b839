"""Stage 5: choose each rotation's members without its test fold, then fuse and measure."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from isogloss.arrays import Array
from isogloss.evaluation.folds import ALL
from isogloss.evaluation.protocols import FULL, Protocol
from isogloss.evaluation.results import Result, format_results, measure
from isogloss.experiment.votes import Experiment, Votes
from isogloss.files import to_json, write_text
from isogloss.fusion.calibration import unfamiliarity
from isogloss.fusion.selection import FUSION, TUNED_ON_TEST, Chooser, Fusion, FusionSettings
from isogloss.kaldi.data_dir import DataDir
from isogloss.kaldi.tables import write_vectors
from isogloss.kaldi.text_tables import format_pairs
from isogloss.links.chain import Node
from isogloss.links.projections import Projection

log = logging.getLogger(__name__)


def _projection(system: Node) -> str:
    """The kind of a system's projection or, if it has none, of its classifier."""
    return next((node for node in system.lineage if isinstance(node.link, Projection)), system).link.kind


def _chosen(polls: Sequence[Votes], systems: Sequence[Node], settings: FusionSettings) -> dict[str, Fusion]:
    parts = [votes.scores(systems) for votes in polls]
    scores = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    truth, speakers = (
        np.concatenate([votes.truth for votes in polls]),
        np.concatenate([votes.speakers for votes in polls]),
    )
    return Chooser(scores, truth, speakers, settings).rows(
        {node.name: _projection(node) for node in systems if not node.transductive},
        [node.name for node in systems if node.transductive],
    )


def _with_familiar(fusion: Fusion, familiar: Fusion, whole: Votes, other: Votes) -> Fusion:
    """The second fusion takes over below the midpoint of the two kinds of votes' usual unfamiliarity."""
    both = replace(fusion, familiar=replace(familiar, history=[]))
    members = whole.experiment.layout.tree(both.members).ends
    low, high = (float(np.median(unfamiliarity(votes.novelty(members)))) for votes in (whole, other))
    return replace(both, familiar_below=(low + high) / 2) if low < high else fusion


def choose_members(
    experiment: Experiment, protocols: Sequence[Protocol], target: str, settings: FusionSettings
) -> None:
    """One choice for all the protocols, on all their votes. Of several, the first's also choose for familiar speech."""
    systems, polls = experiment.layout.tree().ends, [experiment.for_choosing(each, target) for each in protocols]
    rows = _chosen(polls, systems, settings)
    if len(polls) > 1:
        rows[FUSION] = _with_familiar(rows[FUSION], _chosen(polls[:1], systems, settings)[FUSION], polls[0], polls[-1])
    for row, fusion in rows.items():
        if fusion.history:
            log.info("%s: %d members, fitness %.4f", row, len(fusion.weights), fusion.history[-1]["best"])
    stored = to_json({row: asdict(fusion) for row, fusion in rows.items()})
    for protocol in protocols:
        write_text(experiment.layout.selection(protocol.name, target), stored)


def write_answers(path: Path, keys: Sequence[str], answers: Array, classes: Sequence[str]) -> None:
    write_text(path, format_pairs({key: classes[answer] for key, answer in zip(keys, answers, strict=True)}))


def _fused_rows(experiment: Experiment, protocol: Protocol, scores: Mapping[str, Array]) -> dict[str, Array]:
    layout, parts, start = experiment.layout, defaultdict(list), 0

    def applied(fusion: Fusion, votes: Votes, start: int = 0) -> Array:
        own = {name: scores[name][start : start + len(votes.keys)] for name in fusion.members}
        return fusion(own, votes.novelty(layout.tree(fusion.members).ends if fusion.familiar else []))

    for rotation in experiment.rotations:
        votes = experiment.held_out(protocol, rotation)
        for row, fusion in layout.fusions(protocol.chooser, rotation.name).items():
            parts[row].append(applied(fusion, votes, start))
        start += len(votes.keys)
    rows = {row: np.concatenate(part) for row, part in parts.items()}
    if not protocol.members_from:
        # The final model's members were chosen on these very votes, which is what the thesis reports.
        tuned, votes = layout.fusions(protocol.name, ALL), experiment.held_out(protocol)
        rows |= {row + TUNED_ON_TEST: applied(fusion, votes) for row, fusion in tuned.items() if row.startswith(FUSION)}
    return rows


def _evaluate(experiment: Experiment, protocol: Protocol) -> list[Result]:
    layout, votes = experiment.layout, experiment.held_out(protocol)
    scores = votes.scores(layout.tree().ends)
    rows = _fused_rows(experiment, protocol, scores)
    answers = {row: values.argmax(axis=1) for row, values in (rows | scores).items()}
    write_vectors(layout.fused_scores(protocol.name), votes.keys, rows[FUSION])
    for row in rows:
        write_answers(layout.fusion / protocol.name / f"{row}.utt2hyp", votes.keys, answers[row], experiment.classes)
    if protocol.name == FULL:
        write_answers(layout.fusion / "utt2hyp", votes.keys, answers[FUSION], experiment.classes)
    never_tested = experiment.data.spk2fold.keys() - frozenset().union(*(poll.speakers for poll in votes.polls))
    due = sum(speaker not in never_tested for speaker in DataDir.read(layout.corpus).utt2spk.values())
    return measure(
        answers, votes.truth, votes.groups, protocol.name, due - len(set(votes.utterances)), len(votes.polls)
    )


def evaluate(experiment: Experiment, protocols: Sequence[Protocol]) -> None:
    results = [result for protocol in protocols for result in _evaluate(experiment, protocol)]
    write_text(experiment.layout.fold_results, format_results(results))
