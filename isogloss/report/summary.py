"""The summary that a recipe prints when it ends."""

from isogloss.evaluation.protocols import FULL, PROTOCOLS
from isogloss.evaluation.results import Result, format_results
from isogloss.experiment.layout import Layout
from isogloss.experiment.plan import LAST_STAGE
from isogloss.experiment.settings import Settings, task_of
from isogloss.experiment.votes import Experiment
from isogloss.gender.settings import GenderSettings
from isogloss.own_files import write_own
from isogloss.report.analyses import confusion_table
from isogloss.report.gender import gender_summary
from isogloss.report.headline import (
    LABELLED_ROWS,
    all_results,
    beside_published,
    fusion_by_protocol,
    headline,
    main_rows,
    results_table,
)
from isogloss.report.tables import Table

_MOST_CLASSES_SHOWN = 30


def _accent_summary(layout: Layout, settings: Settings, results: list[Result]) -> list[str]:
    experiment = Experiment(layout, settings.seed)
    parts = ["\n".join(headline(results, experiment)), results_table(main_rows(results)).plain()]
    parts.append(LABELLED_ROWS)
    if unrun := [
        protocol.name for protocol in settings.wanted_protocols() if protocol.name not in fusion_by_protocol(results)
    ]:
        parts.append(
            f"The recordings have too little of what these protocols need, so they did not run: {', '.join(unrun)}."
        )
    if published := beside_published(results, settings.published):
        parts.append(published.plain())
    if len(experiment.classes) <= _MOST_CLASSES_SHOWN:
        matrix = confusion_table(experiment.held_out(PROTOCOLS[FULL]))
        narrow = Table(["", *(name[:5] for name in matrix.header[1:])], matrix.rows, decimals=0)
        parts.append(f"Confusions in per cent: true accents down, answers across.\n{narrow.plain()}")
    return parts


def gather_and_summarise(layout: Layout, stop_stage: int) -> str:
    if task_of(layout.settings) == "recognition":
        from isogloss.report import recognition

        return recognition.summary(recognition.AsrExperiment(layout)) if stop_stage >= 6 else ""
    settings = (GenderSettings if task_of(layout.settings) == GenderSettings.task else Settings).read(layout.settings)
    tests = len(settings.test_corpora) * (stop_stage >= LAST_STAGE)
    results = all_results(layout, tests)
    write_own(layout.root, {layout.results.name: format_results(results)})
    if layout.results.stat().st_mtime_ns < layout.fold_results.stat().st_mtime_ns:
        layout.results.touch()

    parts = (
        _accent_summary(layout, settings, results)
        if isinstance(settings, Settings)
        else gender_summary(layout, results)
    )
    written = {"Results": layout.results, "Report": layout.report, "Model": layout.model}
    parts.append(
        "\n".join(
            f"{name}: {path}"
            for stage, (name, path) in enumerate(written.items(), 5)
            if stage <= stop_stage and path.exists()
        )
    )
    return "\n" + "\n\n".join(parts)
