"""The summary that a recipe prints when it ends."""

import shlex
from pathlib import Path

from isogloss.evaluation.protocols import OTHER_CORPUS, wanted_protocols
from isogloss.evaluation.results import format_results
from isogloss.fusion.selection import TRANSDUCTIVE, TUNED_ON_TEST
from isogloss.io.own_files import write_own
from isogloss.io.program import names
from isogloss.report.analyses import confusion_table
from isogloss.report.experiment import Experiment
from isogloss.report.gender import over_k
from isogloss.report.headline import LABELLED_ROWS, headline, main_rows, results_table
from isogloss.report.runs import keep_run
from isogloss.report.tables import Table
from isogloss.stages.settings import LAST_STAGE, read_settings

_MOST_CLASSES_SHOWN = 30


def _parts(experiment: Experiment) -> list[str]:
    parts = ["\n".join(headline(experiment)), results_table(rows := main_rows(experiment)).plain()]
    parts += [LABELLED_ROWS] * any(row.system.endswith((TUNED_ON_TEST, TRANSDUCTIVE)) for row in rows)
    wanted = [each for each in wanted_protocols(names(experiment.settings["protocols"])) if each.name != OTHER_CORPUS]
    if unrun := ", ".join(protocol.name for protocol in wanted if protocol.name not in experiment.answers):
        parts.append(f"The recordings have too little of what these protocols need, so they did not run: {unrun}.")
    if published := experiment.published():
        parts.append(published.plain())
    if (thesis := over_k(experiment.results)).rows:
        parts.append(f"The thesis's classifiers, balanced accuracy in per cent:\n{thesis.plain()}")
    if len(experiment.classes) <= _MOST_CLASSES_SHOWN:
        matrix = confusion_table(experiment)
        narrow = Table(["", *(name[:5] for name in matrix.header[1:])], matrix.rows, decimals=0)
        parts.append(f"Confusions in per cent: the true {experiment.label} down, answers across.\n{narrow.plain()}")
    return parts


def gather_and_summarise(root: Path, stop_stage: int) -> str:
    if (settings := read_settings(root))["task"] == "recognition":
        from isogloss.report import recognition

        return recognition.summary(recognition.AsrExperiment(root)) if stop_stage >= 6 else ""
    experiment = Experiment(root, len(settings["test_corpus"]) * (stop_stage >= LAST_STAGE))
    written = {"Results": root / "results.tsv", "Report": root / "report.html", "Model": root / "model"}
    write_own(root, {"results.tsv": format_results(experiment.results)})
    if written["Results"].stat().st_mtime_ns < (experiment.fusion / "results.tsv").stat().st_mtime_ns:
        written["Results"].touch()
    earlier = keep_run(root, list(experiment.protocols()))
    kept = [f"The run before is kept. To compare: {shlex.join(['isogloss', 'compare', str(earlier), str(root)])}"]
    places = (
        f"{name}: {path}"
        for stage, (name, path) in enumerate(written.items(), 5)
        if stage <= stop_stage and path.exists()
    )
    return "\n" + "\n\n".join([*_parts(experiment), *kept * bool(earlier), "\n".join(places)])
