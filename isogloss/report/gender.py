"""A gender experiment's summary, report and model card."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from isogloss.arrays import Array
from isogloss.evaluation.results import Result, read_results
from isogloss.experiment.layout import Layout
from isogloss.files import read_text, read_tsv
from isogloss.fusion.selection import FUSION
from isogloss.gender.pitch_context import PitchInContext
from isogloss.gender.settings import GenderExperiment
from isogloss.gender.tables import thesis_frames
from isogloss.gender.voice import CLASSES
from isogloss.kaldi.text_tables import read_pairs
from isogloss.report.headline import results_table, with_findings
from isogloss.report.html_page import Section, write_page
from isogloss.report.tables import Table

CAUTION = "The label is a guess at male or female from an adult's voice. It is not a person's identity."
_NAMES = dict(zip(CLASSES, ("female", "male"), strict=True))
_HERTZ = np.arange(50, 401, 5)
_SHOWN = 4


def _headline(layout: Layout, results: Sequence[Result]) -> list[str]:
    (own, *others) = [result for result in results if result.system == FUSION]
    lines = [f"Balanced accuracy on new speakers: {own.figure}."]
    lines += [f"On {result.protocol}: {result.figure}." for result in others]
    if skipped := sum(result.skipped for result in (own, *others)):
        lines.append(f"{skipped} utterance(s) were skipped as unreadable, too short or without voiced speech.")
    return [*with_findings(layout, lines), CAUTION]


def _over_k(results: Sequence[Result]) -> Table:
    """A row for each classifier and corpus, and a column for each codebook size."""
    curves: dict[str, dict[int, float]] = defaultdict(dict)
    for result in results:
        if match := re.fullmatch(r"codebook-(\d+)/?(.*)", result.system):
            curves[f"{result.protocol}: {match[2] or 'codebook'}"][int(match[1])] = result.balanced_accuracy
    sizes = sorted({size for curve in curves.values() for size in curve})
    return Table(
        ["centroids", *map(str, sizes)],
        [[name, *(curve[size] for size in sizes)] for name, curve in sorted(curves.items())],
    )


def gender_summary(layout: Layout, results: Sequence[Result]) -> list[str]:
    default = [result for result in results if not result.system.startswith("codebook")]
    parts, thesis = ["\n".join(_headline(layout, results)), results_table(default).plain()], _over_k(results)
    return parts + [f"The thesis's classifiers, balanced accuracy in per cent:\n{thesis.plain()}"] * bool(thesis.rows)


def _stored(path: Path) -> Table:
    rows = [
        [float(cell) if name.endswith("%") and cell else cell for name, cell in row.items()] for row in read_tsv(path)
    ]
    return Table(read_text(path).partition("\n")[0].split("\t"), rows)


def _densities(curves: dict[str, Array]) -> Table:
    return Table(
        ["pitch, Hz", *map(str, _HERTZ)], [[name, *curve.tolist()] for name, curve in curves.items()], decimals=4
    )


def _pitch_sections(experiment: GenderExperiment) -> Iterator[tuple[str, str, Table]]:
    corpus = experiment.training
    frames_of = thesis_frames(corpus.features)
    counts: dict[str, Array] = defaultdict(lambda: np.zeros(len(_HERTZ)))
    for key in read_pairs(corpus.features / "feats.scp"):
        counts[corpus.data.utt2spk[key]] += np.histogram(frames_of(key)[:, -1], np.append(_HERTZ, 405) - 2.5)[0]
    genders = corpus.data.spk2lang()
    speakers = {name: [speaker for speaker in counts if genders[speaker] == gender] for gender, name in _NAMES.items()}

    def density(own: list[str]) -> Array:
        total = np.sum([counts[speaker] for speaker in own], axis=0)
        return total / max(1, 5 * total.sum())

    yield (
        "by gender",
        "The training corpus's voiced frames.",
        _densities({name: density(own) for name, own in speakers.items()}),
    )
    curves = {f"{name} {speaker}": density([speaker]) for name, own in speakers.items() for speaker in own[:_SHOWN]}
    yield "by speaker", "The first few speakers of each gender.", _densities(curves)
    if models := experiment.settings.pitch_models():
        shown = min(models, key=lambda name: not name.startswith("codebook-16/"))
        model = PitchInContext.load(experiment.splits[0].path / shown)
        curves = {
            f"{name}, centroid {centroid + 1}": np.exp(
                model.log_densities(gender, np.full(len(_HERTZ), centroid), _HERTZ)
            )
            for gender, name in enumerate(_NAMES.values())
            for centroid in range(min(_SHOWN, model.mixtures.shape[1]))
        }
        yield "by context", f"The first few GMMs of {shown}, in the first split.", _densities(curves)


def _sections(experiment: GenderExperiment, results: Sequence[Result]) -> Iterator[Section]:
    from isogloss.report import plots  # matplotlib, which --help should not wait for

    fusion = experiment.layout.fusion
    note = "Pooled over the splits. The row fusion is the default classifier, and the others are the thesis's."
    yield Section("results", "Results", note, results_table(results))
    yield Section("by-gender", "Accuracy for each gender", "Recall in per cent.", _stored(fusion / "by-gender.tsv"))
    if (table := _over_k(results)).rows:
        for corpus in experiment.corpora:
            own = Table(table.header, [row for row in table.rows if str(row[0]).startswith(f"{corpus.protocol}: ")])
            picture = plots.curves(own, "balanced accuracy, %", evenly=True)
            yield Section(
                f"over-k-{corpus.tag}",
                f"Accuracy over codebook size: {corpus.protocol}",
                "The thesis's three classifiers.",
                own,
                picture,
            )
        note = "The share of each gender's utterances settled after this shift. 2 includes those never settled."
        yield Section("shifts", "Shifts used", note, _stored(fusion / "shifts.tsv"))
    for kind, note, table in _pitch_sections(experiment):
        yield Section(
            f"pitch-{kind.replace(' ', '-')}",
            f"Pitch density {kind}",
            note,
            table,
            plots.curves(table, "density", evenly=False),
        )


def write_report(experiment: GenderExperiment) -> None:
    results = read_results(experiment.layout.fold_results)
    write_page(
        experiment.layout,
        "Gender identification",
        _headline(experiment.layout, results),
        list(_sections(experiment, results)),
    )


def gender_card(experiment: GenderExperiment, results: Sequence[Result]) -> str:
    data = experiment.training.data
    speakers = Counter(data.spk2lang().values())
    parts = [
        "# Gender model",
        *with_findings(experiment.layout, []),
        f"{CAUTION} Children's voices are outside what it knows.",
        "Use it with `isogloss classify THIS_FOLDER FILE...`. It answers `f` or `m`, with the same prior for each.",
        f"Trained on {len(data.utt2spk)} utterances of {speakers['f']} women and {speakers['m']} men, with "
        f"{experiment.settings.copies} varied copies of each. The corpus's own licence may bind this model too.",
        "The first row is for the same method trained without the speakers tested. "
        "Any others are this model on other corpora.",
        results_table(results).markdown(),
    ]
    return "\n\n".join(parts) + "\n"
