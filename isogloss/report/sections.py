"""The sections of an experiment's report."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from isogloss import __version__
from isogloss.evaluation.protocols import FULL
from isogloss.features.voice import GENDERS
from isogloss.fusion.selection import FUSION
from isogloss.io.files import read_text
from isogloss.io.tracing import is_there
from isogloss.report import analyses, gender
from isogloss.report.detection import detection_sections
from isogloss.report.experiment import Experiment
from isogloss.report.headline import LABELLED_ROWS, headline, main_rows, meaning_of, measures_table, results_table
from isogloss.report.html_page import Section, write_page
from isogloss.report.sounds import sound_sections
from isogloss.report.speakers import speaker_sections
from isogloss.report.tables import Table

_ROWS = (
    "A system is one chain from audio to scores. The row fusion combines several, and is what the model does. Unless "
    "the configuration names its members, a genetic algorithm (GA) searches for the set that does best on other folds. "
    "vote-all is a vote of all the systems, average-all their mean score, logistic weights them by regression, and "
    "best-single is the one that did best on other folds."
)


def _on_classes(experiment: Experiment) -> Iterator[Section]:
    from isogloss.report import plots  # matplotlib, which --help should not wait for

    label, table = experiment.label, analyses.confusion_table(experiment)
    note = f"The fusion's answers, in per cent of each true {label}."
    yield Section("confusion", "Confusion matrix", note, table, plots.heat_map(table, "answer"))
    table = analyses.confusions_in_order(experiment)
    yield Section(
        "confusions-in-order", f"Each {label}'s confusions in order", "The most frequent wrong answers.", table
    )
    table, title = analyses.by_protocol(experiment), f"Accuracy of each {label} by duration and protocol"
    yield Section(
        "by-duration",
        title,
        "Recall in per cent, where the class was tested.",
        table,
        plots.heat_map(table, "protocol"),
    )
    yield from speaker_sections(experiment)
    yield from sound_sections(experiment)
    if label == "gender":
        return
    table = analyses.by_gender(experiment)
    note = "By the corpus's own labels." if table.rows else "The corpus does not give every speaker's gender."
    yield Section("by-gender", "Accuracy by gender", note, table)
    points, shown, space = analyses.projected_space(experiment)
    table = analyses.first_dimensions(points, shown, label)
    picture = plots.first_dimensions(table, experiment.data.lang2region)
    yield Section(
        "projection", "The first three projected dimensions", f"Held-out utterances on {space}.", table, picture
    )
    note = "By the distance between class means, in all dimensions of the space above."
    yield Section("neighbours", f"Each {label}'s neighbours", note, analyses.neighbours(points, shown, label))


def _on_systems(experiment: Experiment) -> Iterator[Section]:
    from isogloss.report import plots

    measures, title = analyses.confidences(experiment), "Confidence in right and wrong answers"
    note = "These measures are not probabilities. The model's probabilities are calibrated in stage 7."
    yield Section("confidence", title, note, analyses.confidence_table(measures), plots.confidence(measures))
    table = analyses.by_size(experiment)
    if any(row[0] for row in table.rows):
        note = (
            "Means over single systems, which may differ in other ways too. Sizes are as trained, in the fold where "
            "they were smallest: a small corpus gets less than a system's name asks for."
        )
        yield Section("by-size", "Accuracy over UBM size and rank", note, table, plots.accuracy_by_size(table))
    if (table := analyses.ga_progress(experiment)).rows:
        note = "Each one's weight in the fusion. A fold's were chosen without it."
        yield Section("chosen", "The systems that the GA chose", note, analyses.chosen_systems(experiment))
        note = "Fitness is measured on the inner folds, whose models train on fewer speakers."
        yield Section("ga-progress", "The GA's progress", note, table, plots.ga_progress(table))
    names = {node.name for node in experiment.systems}
    singles = [row for row in experiment.results if row.system in names and row.protocol == FULL]
    table = results_table(sorted(singles, key=lambda row: -row.balanced_accuracy))
    yield Section("systems", "Every single system", "The top of this list was picked on the test speakers.", table)


def _about(experiment: Experiment) -> Section:
    data, settings, given = experiment.data, experiment.settings, experiment.root / "options"
    lines = [line.split("\t") for line in read_text(given).splitlines()] if is_there(given) else []
    # A path is cut to its last part, as a report is often passed on.
    words = (
        word
        for name, value, *path in lines
        for word in (f"--{name.replace('_', '-')}", Path(value).name if path else value)
    )
    rows = [
        ("corpus", ", ".join(sorted(set(data.spk2corpus.values())) or settings.get("corpus_names", []))),
        ("speakers", str(len(data.spk2fold))),
        ("utterances", str(len(data.utt2spk))),
        ("hours", f"{experiment.hours:.2f}" if experiment.hours else "not known"),
        ("seed", settings["seed"]),
        ("version", f"isogloss {__version__}"),
        ("command", shlex.join(["run.sh", *words])),
    ]
    return Section("about", "This experiment", "Its settings.json has every setting.", Table(("fact", "value"), rows))


def _on_genders(experiment: Experiment) -> Iterator[Section]:
    table = gender.stored_table(experiment.fusion / "by-gender.tsv")
    own = Table(table.header[1:], [row[1:] for row in table.rows if row[0] == FUSION])
    yield Section("recall", "Each gender's recall", "Of the model's own systems, in per cent.", own)
    yield from _on_classes(experiment)
    yield Section("by-gender", "Each gender's recall under every system", "In per cent.", table)


def write_report(experiment: Experiment) -> None:
    rows = main_rows(experiment)
    note = f"Intervals are over speakers. {_ROWS} {LABELLED_ROWS}"
    sections = [Section("results", "Results", note, results_table(rows))]
    if table := experiment.published():
        note = "As in the publication, each is the best of its grid on the test speakers."
        sections.append(Section("published", "Beside the published figures", note, table))
    meanings = Table(("protocol", "meaning"), [(name, meaning_of(name)) for name in experiment.answers])
    note = "Cavg is that of NIST's LRE on a closed set. Each fold's scores are calibrated on the other folds."
    sections += [
        *(_on_genders if experiment.classes == GENDERS and experiment.label == "gender" else _on_classes)(experiment),
        Section("measures", "Measures of detection", note, measures_table(rows)),
        *detection_sections(experiment),
        _about(experiment),
        Section("protocols", "Protocols", "In each, no test speaker is trained on.", meanings),
        *_on_systems(experiment),
        *gender.thesis_sections(experiment),
    ]
    write_page(experiment.root, f"{experiment.label.capitalize()} identification", headline(experiment), sections)
