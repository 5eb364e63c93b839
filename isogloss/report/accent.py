"""The sections of an accent experiment's report."""

from collections.abc import Iterator, Sequence

from isogloss.evaluation.protocols import FULL, PROTOCOLS, Protocol
from isogloss.evaluation.results import Result
from isogloss.experiment.votes import Experiment
from isogloss.report import analyses
from isogloss.report.headline import (
    LABELLED_ROWS,
    all_results,
    beside_published,
    headline,
    main_rows,
    protocol_meanings,
    results_table,
)
from isogloss.report.html_page import Section, write_page


def _sections(
    experiment: Experiment, protocols: Sequence[Protocol], results: Sequence[Result], published: str
) -> Iterator[Section]:
    from isogloss.report import plots  # matplotlib, which --help should not wait for

    votes, systems = experiment.held_out(PROTOCOLS[FULL]), experiment.layout.tree().ends
    note = f"Intervals are over speakers. {LABELLED_ROWS}"
    yield Section("results", "Results", note, results_table(main_rows(results)))
    yield Section("protocols", "Protocols", "In each, no test speaker is trained on.", protocol_meanings(results))
    if table := beside_published(results, published):
        yield Section(
            "published",
            "Beside the published figures",
            "As in the publication, each is the best of its grid on the test speakers.",
            table,
        )
    table = analyses.confusion_table(votes)
    yield Section(
        "confusion",
        "Confusion matrix",
        "The fusion's answers, in per cent of each true accent.",
        table,
        plots.heat_map(table, "answer"),
    )
    yield Section(
        "confusions-in-order",
        "Each accent's confusions in order",
        "The most frequent wrong answers.",
        analyses.confusions_in_order(votes),
    )
    table = analyses.by_protocol(experiment, protocols)
    yield Section(
        "by-duration",
        "Accuracy of each accent by duration and protocol",
        "Recall in per cent.",
        table,
        plots.heat_map(table, "protocol"),
    )
    table = analyses.by_gender(votes)
    yield Section(
        "by-gender",
        "Accuracy by gender",
        "By the corpus's own labels." if table.rows else "The corpus does not give every speaker's gender.",
        table,
    )
    points, shown, space = analyses.projected_space(votes, systems, results)
    table = analyses.first_dimensions(points, shown)
    picture = plots.first_dimensions(table, experiment.data.lang2region)
    yield Section(
        "projection", "The first three projected dimensions", f"Held-out utterances on {space}.", table, picture
    )
    table = analyses.neighbours(points, shown.truth, experiment.classes)
    yield Section(
        "neighbours",
        "Each accent's neighbours",
        "By the distance between class means, in all dimensions of the space above.",
        table,
    )
    measures = analyses.confidences(votes, systems)
    note = "These measures are not probabilities. The model's probabilities are calibrated in stage 7."
    yield Section(
        "confidence",
        "Confidence in right and wrong answers",
        note,
        analyses.confidence_table(measures),
        plots.confidence(measures),
    )
    table = analyses.by_size(experiment, systems, results)
    yield Section(
        "by-size",
        "Accuracy over UBM size and rank",
        "Means over single systems, which may differ in other ways too. Sizes are as trained, in the fold where they "
        "were smallest: a small corpus gets less than a system's name asks for.",
        table,
        plots.accuracy_by_size(table),
    )
    yield Section(
        "chosen",
        "The systems that the GA chose",
        "Each one's weight in the fusion. A fold's were chosen without it.",
        analyses.chosen_systems(experiment),
    )
    table = analyses.ga_progress(experiment)
    note = "Fitness is measured on the inner folds, whose models train on fewer speakers."
    yield Section("ga-progress", "The GA's progress", note, table, plots.ga_progress(table))
    singles = sorted(
        (row for row in results if "/" in row.system and row.protocol == FULL), key=lambda row: -row.balanced_accuracy
    )
    yield Section(
        "systems",
        "Every single system",
        "The top of this list was picked on the test speakers; best-single was not.",
        results_table(singles),
    )


def write_report(experiment: Experiment, protocols: Sequence[Protocol], published: str, tests: int) -> None:
    layout = experiment.layout
    results = all_results(layout, tests)
    sections = list(_sections(experiment, protocols, results, published))
    write_page(layout, "Accent identification", headline(results, experiment), sections)
