"""The words and sounds that set each class apart, from the evidence that held-out speakers' frames gave."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path

import numpy as np

from isogloss.arrays import Array
from isogloss.corpora.annotations import PHONES, WORDS, Interval
from isogloss.errors import InputError
from isogloss.evaluation.protocols import FULL
from isogloss.fusion.calibration import Calibration
from isogloss.fusion.selection import FUSION
from isogloss.inference.explanation import frame_shares, sums_within
from isogloss.inference.model import Model
from isogloss.io.audio import Audio
from isogloss.io.data_dir import DataDir
from isogloss.io.files import read_json, write_text
from isogloss.io.tracing import is_there
from isogloss.io.utterances import map_parts
from isogloss.links.base import Role
from isogloss.links.chain import open_front_ends
from isogloss.parallel import ordered_map
from isogloss.report.experiment import Experiment
from isogloss.report.html_page import Section
from isogloss.report.tables import Table
from isogloss.stages.features import Hearing, use_cache
from isogloss.stages.held_out import held_out, read_selection

log = logging.getLogger(__name__)

_FEWEST_SPEAKERS, _SHOWN, _MOST_CLASSES_PAIRED = 3, 10, 30
_ALL_OTHERS = "all others"


def _listed(data: DataDir, key: str) -> dict[str, list[Interval]]:
    tables = {WORDS: data.utt2words.get(key, "").split(), PHONES: data.utt2phones.get(key, "").split()}
    try:
        return {
            kind: [Interval(float(own[at]), float(own[at + 1]), own[at + 2]) for at in range(0, len(own), 3)]
            for kind, own in tables.items()
            if own
        }
    except (ValueError, IndexError):
        raise InputError("utt2words and utt2phones should give a start, an end and a text for each unit") from None


def weigh_sounds(root: Path, fold: str, hearing: Hearing, encoders: Path, align: bool) -> None:
    """Writes, for each of a fold's speakers, the scores that they would get if all their speech were like each unit."""
    data, tested = DataDir.read(root / "data"), held_out(root / "fusion", FULL).by_fold()[fold]
    fusion = read_selection(root / "fusion" / FULL / f"{fold}.json")[FUSION]
    background = sorted(set(tested.training.classes()) - set(tested.classes))
    model = Model("", tested.classes, hearing.rate, 0, fusion, Calibration([], [], []), background=background)
    models, found = tested.parts[0][0], defaultdict(list)
    is_whole = all(node.front_end for node in model.tree.ends) and all(
        map(is_there, models.files(model.tree.nodes.values()))
    )
    if is_whole:
        models.load(model.tree.nodes.values())
        use_cache(model.tree.ends)
        open_front_ends(model.tree.with_role(Role.FRONT_END), encoders)
    else:
        log.warning("the sounds are not ranked, since that needs audio and each fold's final.ie, at every rank in use")

    def weighed(key: str, audio: Audio) -> list[tuple[tuple[str, ...], Array]]:
        if not (units := _listed(data, key)) and align:
            from isogloss.asr.alignment import align as aligned

            units = aligned(audio, data.text.get(key, ""))
        if not units:
            return []
        times, shares, _ = frame_shares(model, hearing(audio).trimmed)
        return [
            ((data.utt2spk[key], data.utt2lang[key], kind, _spelling(kind, unit.text)), total * len(times) / count)
            for kind, own in units.items()
            for unit, total, count in zip(own, *sums_within(times, shares, own), strict=True)
            if count
        ]

    def of_recording(recording: str) -> list[tuple[str, object]]:
        heard = map_parts((data.wav[recording], recordings[recording]), lambda audio: audio, hearing.rate)
        results: list[tuple[str, object]] = []
        for key, audio in heard:
            try:
                results.append((key, audio if isinstance(audio, InputError) else weighed(key, audio)))
            except InputError as error:
                results.append((key, error))
        return results

    recordings, lost = data.subset(tested.keys).by_recording() if is_whole else {}, {}
    for key, result in (each for own in ordered_map(of_recording, recordings) for each in own):
        if isinstance(result, list):
            for owner, scores in result:
                found[owner].append(scores)
        else:
            lost[key] = result
    if lost:
        log.warning("%d utterance(s) do not count for the sounds, such as %s: %s", len(lost), *min(lost.items()))
    rows = [[*owner, np.mean(own, axis=0).round(5).tolist()] for owner, own in sorted(found.items())]
    write_text(root / "sounds" / f"{fold}.json", json.dumps(rows))


def _spelling(kind: str, text: str) -> str:
    """Words lose their case and punctuation, and ARPAbet's vowels their stress."""
    return (text.lower().strip('.,;:!?"()') if kind == WORDS else text.rstrip("012")) or text


def _gap(own: Array, others: Array) -> tuple[float, float, float]:
    """The difference of the means, with Welch's 95% interval."""
    from scipy.special import stdtrit

    sizes = np.array([len(own), len(others)])
    variances = np.array([own.var(ddof=1), others.var(ddof=1)]) / sizes + 1e-18
    reach = stdtrit(variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum(), 0.975) * np.sqrt(variances.sum())
    return float(gap := own.mean() - others.mean()), float(gap - reach), float(gap + reach)


def sound_sections(experiment: Experiment) -> Iterator[Section]:
    paths = [experiment.root / "sounds" / f"{fold}.json" for fold in experiment.full.by_fold()]
    if not (experiment.data.utt2words or experiment.data.utt2phones or experiment.settings.get("align") == "true"):
        return
    units, classes = defaultdict(list), experiment.classes
    for _, label, kind, text, scores in (row for path in filter(is_there, paths) for row in read_json(path)):
        units[kind, text].append([classes.index(label), *scores])
    tables = {unit: np.array(rows) for unit, rows in units.items() if len(rows) >= 2 * _FEWEST_SPEAKERS}

    def ranked(kind: str, label: int, rivals: list[int]) -> list[list[object]]:
        rows = []
        for (own_kind, text), table in tables.items():
            sides = table[:, 0] == label, np.isin(table[:, 0], rivals)
            if own_kind == kind and min(counts := [int(side.sum()) for side in sides]) >= _FEWEST_SPEAKERS:
                margins = table[:, 1 + label] - table[:, 1:][:, rivals].mean(axis=1)
                rows.append([text, *_gap(margins[sides[0]], margins[sides[1]]), *counts])
        against = classes[rivals[0]] if len(rivals) == 1 else _ALL_OTHERS
        return [[classes[label], against, *row] for row in sorted(rows, key=lambda row: -row[2])[:_SHOWN]]

    numbers = range(len(classes))
    contrasts = {"": [(label, [other for other in numbers if other != label]) for label in numbers]}
    if 2 < len(classes) <= _MOST_CLASSES_PAIRED:
        contrasts["-by-pair"] = [(label, [rival]) for label, rival in permutations(numbers, 2)]
    note = (
        "How much more a unit speaks for the class when its own speakers say it than when its rivals do, in fused "
        "score. Only held-out speakers count, and the order is that of the 95% interval's lower end. An encoder hears "
        "each sound in its context, so a unit may owe something to its neighbours."
    )
    for (suffix, pairs), kind in ((each, kind) for each in contrasts.items() for kind in (WORDS, PHONES)):
        if rows := [row for label, rivals in pairs for row in ranked(kind, label, rivals)]:
            header = experiment.label, "against", kind[:-1], "evidence", "low", "high", "speakers", "rivals"
            title = f"The {kind} that set each {experiment.label} apart" + " from each other one" * bool(suffix)
            yield Section(kind + suffix, title, note, Table(header, rows, decimals=3))
