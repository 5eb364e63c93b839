"""Stage 5: choose each fold's members without that fold, then fuse and measure."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from isogloss.arrays import Array
from isogloss.evaluation.comparison import ANSWERS, Answers
from isogloss.evaluation.detection import held_out_probabilities
from isogloss.evaluation.folds import ALL, WITHOUT
from isogloss.evaluation.protocols import FULL, OTHER_CORPUS, PROTOCOLS
from isogloss.evaluation.results import Result, format_results, measure
from isogloss.fusion.calibration import mean_novelty
from isogloss.fusion.selection import FUSION, TUNED_ON_TEST, Chooser, Fusion, FusionSettings
from isogloss.io.files import read_json, to_json, write_text
from isogloss.io.tables import write_vectors
from isogloss.io.text_tables import format_pairs
from isogloss.links.chain import Node
from isogloss.links.projections import Projection
from isogloss.stages.gender_tables import GenderTables
from isogloss.stages.held_out import PROTOCOLS_FILE, Scores, held_out, read_selection

log = logging.getLogger(__name__)


def _projection(system: Node) -> str:
    """The kind of a system's projection or, if it has none, of its classifier."""
    return next((node for node in system.lineage if isinstance(node.link, Projection)), system).link.kind


def _chosen(lists: Sequence[Scores], systems: Sequence[Node], settings: FusionSettings) -> dict[str, Fusion]:
    parts = [each.of(systems) for each in lists]
    scores = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    truth, speakers = np.hstack([each.truth for each in lists]), np.hstack([each.column("speaker") for each in lists])
    return Chooser(scores, truth, speakers, settings).rows(
        {node.name: _projection(node) for node in systems if not node.transductive},
        [node.name for node in systems if node.transductive],
    )


def _with_same_text(fusion: Fusion, same_text: Fusion, whole: Scores, other: Scores) -> Fusion:
    """The second fusion takes over where speech is nearer to whole readings than to other words."""
    # On one scale, so that calibration and `unknown` learn from both what holds for either.
    wanted, found = (
        each(whole.of(whole.tree(each.members).ends), np.zeros(0), whole.seconds).std() for each in (fusion, same_text)
    )
    scales = {name: scale * float(found / wanted) for name, scale in same_text.scales.items()}
    both = replace(fusion, same_text=replace(same_text, scales=scales, history=[]))
    members = whole.tree(both.members).ends
    low, high = (float(np.median(mean_novelty(each.novelty(members)))) for each in (whole, other))
    return replace(both, same_text_below=(low + high) / 2) if low < high else fusion


def choose_members(
    lists: Sequence[Scores], chains: Sequence[str], settings: FusionSettings, given: str = ""
) -> dict[str, Fusion]:
    """One choice on all the lists together, unless its members are given.

    With two lists, the first alone also chooses members for the training text.
    """
    rows = {FUSION: Fusion.fixed(given)} if given else _chosen(lists, lists[0].tree(chains).ends, settings)
    if len(lists) > 1:
        same_text = _chosen(lists[:1], lists[0].tree(chains).ends, settings)[FUSION]
        rows[FUSION] = _with_same_text(rows[FUSION], same_text, lists[0], lists[-1])
    for row, fusion in rows.items():
        if fusion.history:
            log.info("%s: %d members, fitness %.4f", row, len(fusion.weights), fusion.history[-1]["best"])
    return rows


def write_selection(path: Path, rows: Mapping[str, Fusion]) -> None:
    write_text(path, to_json({row: asdict(fusion) for row, fusion in rows.items()}))


def _fused_rows(
    tested: Scores, scores: Mapping[str, Array], selections: Path, is_chosen_here: bool
) -> dict[str, Array]:
    parts, start = defaultdict(list), 0

    def applied(fusion: Fusion, part: Scores, start: int = 0) -> Array:
        own = {name: scores[name][start : start + len(part.keys)] for name in fusion.members}
        return fusion(own, part.novelty(tested.tree(fusion.members).ends if fusion.same_text else []), part.seconds)

    for fold, part in tested.by_fold().items():
        for row, fusion in read_selection(selections / f"{fold}.json").items():
            if set(fusion.members) <= scores.keys():
                parts[row].append(applied(fusion, part, start))
        start += len(part.keys)
    rows = {row: np.concatenate(own) for row, own in parts.items() if sum(map(len, own)) == len(tested.keys)}
    tuned = read_selection(selections / f"{ALL}.json") if is_chosen_here else {}
    if any(each.history for each in tuned.values()):
        # The final model's members were chosen on these very scores, which is what the thesis reports.
        rows |= {row + TUNED_ON_TEST: applied(each, tested) for row, each in tuned.items() if row.startswith(FUSION)}
    return rows


def _write_answers(path: Path, tested: Scores, answers: Array) -> None:
    write_text(path, format_pairs({key: tested.classes[each] for key, each in zip(tested.keys, answers, strict=True)}))


def _by_corpus(tested: Scores, systems: Mapping[str, tuple[Array, Array]]) -> list[Result]:
    results = []
    for fold in tested.by_fold():
        own, name = tested.column("fold") == fold, f"{OTHER_CORPUS}-{unquote(fold.removeprefix(WITHOUT))}"
        results += measure(
            {row: (each[0][own], each[1][own]) for row, each in systems.items()},
            tested.truth[own],
            tested.column("group")[own],
            name,
            0,
        )
    return results


def fuse(folder: Path, chains: Sequence[str]) -> None:
    """From the lists and selections in the folder, each protocol's fused scores and answers, and `results.tsv`."""
    results, gender_tables = [], GenderTables()
    protocol: dict[str, Any]
    for protocol in read_json(folder / PROTOCOLS_FILE):
        name, tested = protocol["name"], held_out(folder, protocol["folder"])
        scores = tested.of(filter(tested.covers, tested.tree(chains).ends))
        rows = _fused_rows(tested, scores, folder / protocol["chooser"], protocol["chooser"] == name != OTHER_CORPUS)
        if not (answers := {row: values.argmax(axis=1) for row, values in (rows | scores).items()}):
            continue
        calibrated = {
            row: (answers[row], held_out_probabilities(values, tested.truth, tested.calibration_parts))
            for row, values in (rows | scores).items()
        }
        results += measure(
            calibrated, tested.truth, tested.column("group"), name, protocol["skipped"], protocol["folds"]
        )
        results += _by_corpus(tested, calibrated) if name == OTHER_CORPUS else []
        gender_tables.add(name, tested, rows | scores)
        if name in PROTOCOLS:
            known = (
                tested.keys,
                tested.column("group"),
                tested.classes,
                tested.truth,
                list(answers),
                list(answers.values()),
            )
            Answers(*map(np.array, known)).write(tested.path.with_name(ANSWERS))
        if name in PROTOCOLS and FUSION in rows:  # a test corpus's keys come once for each fold
            write_vectors(tested.path.with_name("scores.ark"), tested.keys, rows[FUSION])
            for row in rows:
                _write_answers(tested.path.with_name(f"{row}.utt2hyp"), tested, answers[row])
        if name == FULL:
            _write_answers(folder / "utt2hyp", tested, answers[FUSION])
    gender_tables.write(folder)
    write_text(folder / "results.tsv", format_results(results))
