"""The sections of an experiment's report."""

from collections.abc import Iterator

from isogloss.evaluation.protocols import FULL
from isogloss.report import analyses, gender
from isogloss.report.experiment import Experiment
from isogloss.report.headline import LABELLED_ROWS, beside_published, headline, main_rows, meaning_of, results_table
from isogloss.report.html_page import Section, write_page
from isogloss.report.tables import Table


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
    yield Section("by-duration", title, "Recall in per cent.", table, plots.heat_map(table, "protocol"))
    if label == "gender":
        table = gender.stored_table(experiment.fusion / "by-gender.tsv")
        yield Section("by-gender", "Accuracy for each gender", "Recall in per cent.", table)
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


def write_report(experiment: Experiment) -> None:
    meanings = Table(("protocol", "meaning"), [(name, meaning_of(name)) for name in experiment.answers])
    sections = [
        Section(
            "results", "Results", f"Intervals are over speakers. {LABELLED_ROWS}", results_table(main_rows(experiment))
        ),
        Section("protocols", "Protocols", "In each, no test speaker is trained on.", meanings),
    ]
    if table := beside_published(experiment):
        note = "As in the publication, each is the best of its grid on the test speakers."
        sections.append(Section("published", "Beside the published figures", note, table))
    sections += [*_on_classes(experiment), *_on_systems(experiment), *gender.thesis_sections(experiment)]
    write_page(experiment.root, f"{experiment.label.capitalize()} identification", headline(experiment), sections)
