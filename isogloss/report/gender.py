"""What a report adds on the thesis's gender classifiers."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from isogloss.arrays import Array
from isogloss.evaluation.results import Result
from isogloss.io.files import read_text, read_tsv
from isogloss.links.chain import Node
from isogloss.links.voice import Pitch, with_pitch
from isogloss.report.experiment import Experiment
from isogloss.report.html_page import Section
from isogloss.report.tables import Table
from isogloss.stages.frame_source import FrameSource

_HERTZ = np.arange(50, 401, 5)
_SHOWN = 4


def over_k(results: Sequence[Result]) -> Table:
    """A row for each classifier and corpus, and a column for each codebook size."""
    curves: dict[str, dict[int, float]] = defaultdict(dict)
    for result in results:
        if match := re.fullmatch(r"codebook-(\d+)(?:/(.*))?", result.system):
            curves[f"{result.protocol}: {match[2] or 'codebook'}"][int(match[1])] = result.balanced_accuracy
    sizes = sorted({size for curve in curves.values() for size in curve})
    rows = [
        [name, *(curve[size] for size in sizes)] for name, curve in sorted(curves.items()) if len(curve) == len(sizes)
    ]
    return Table(["centroids", *map(str, sizes)], rows)


def stored_table(path: Path) -> Table:
    rows = [
        [float(cell) if name.endswith("%") and cell else cell for name, cell in row.items()] for row in read_tsv(path)
    ]
    return Table(read_text(path).partition("\n")[0].split("\t"), rows)


def _densities(curves: dict[str, Array]) -> Table:
    return Table(
        ["pitch, Hz", *map(str, _HERTZ)], [[name, *curve.tolist()] for name, curve in curves.items()], decimals=4
    )


def _pitch_tables(experiment: Experiment, system: Node) -> Iterator[tuple[str, str, Table]]:
    """From the first fold's training speakers."""
    (models, _, _), train = experiment.full.parts[0], experiment.full.training
    counts: dict[tuple[str, str], Array] = defaultdict(lambda: np.zeros(len(_HERTZ)))
    owners = zip(train.column("utt2lang"), train.column("utt2spk"), strict=True)
    for owner, frames in zip(owners, FrameSource(train, models, system).map(with_pitch), strict=True):
        counts[owner] += np.histogram(frames[:, -1], np.append(_HERTZ, 405) - 2.5)[0]
    speakers = {label: [owner for owner in counts if owner[0] == label] for label in experiment.classes}

    def density(own: list[tuple[str, str]]) -> Array:
        total = np.sum([counts[owner] for owner in own], axis=0)
        return total / max(1, 5 * total.sum())

    curves = {label: density(own) for label, own in speakers.items()}
    yield f"by {experiment.label}", "The voiced frames of the first fold's training speakers.", _densities(curves)
    curves = {" ".join(owner): density([owner]) for own in speakers.values() for owner in own[:_SHOWN]}
    yield "by speaker", "The first few speakers of each class.", _densities(curves)
    models.load(system.lineage)
    assert isinstance(system.link, Pitch)
    model = system.link.model
    curves = {
        f"{name}, centroid {centroid + 1}": np.exp(model.log_densities(label, np.full(len(_HERTZ), centroid), _HERTZ))
        for label, name in enumerate(experiment.classes)
        for centroid in range(min(_SHOWN, model.mixtures.shape[1]))
    }
    yield "by context", f"The first few GMMs of {system.name}, in the first split.", _densities(curves)


def thesis_sections(experiment: Experiment) -> Iterator[Section]:
    from isogloss.report import plots  # matplotlib, which --help should not wait for

    table = over_k(experiment.results)
    for number, protocol in enumerate(dict.fromkeys(str(row[0]).rpartition(": ")[0] for row in table.rows)):
        own = Table(table.header, [row for row in table.rows if str(row[0]).startswith(f"{protocol}: ")])
        picture = plots.curves(own, "balanced accuracy, %", evenly=True)
        name, title = f"over-k-{f'test{number}' if number else 'train'}", f"Accuracy over codebook size: {protocol}"
        yield Section(name, title, "The thesis's three classifiers.", own, picture)
    if any(node.link.kind == "loop" for node in experiment.systems):
        note = "The share of each gender's utterances settled after this shift. 2 includes those never settled."
        yield Section("shifts", "Shifts used", note, stored_table(experiment.fusion / "shifts.tsv"))
    if with_gmms := [node for node in experiment.systems if isinstance(node.link, Pitch)]:
        shown = min(with_gmms, key=lambda node: not node.name.startswith("codebook-16/"))
        for kind, note, table in _pitch_tables(experiment, shown):
            picture = plots.curves(table, "density", evenly=False)
            yield Section(f"pitch-{kind.replace(' ', '-')}", f"Pitch density {kind}", note, table, picture)
