"""Published figures, beside those measured here."""

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from isogloss.corpora.sheet import read_sheet
from isogloss.evaluation.results import Result
from isogloss.report.tables import Table


def beside_published(path: Path, results_of: Callable[[str], Sequence[Result]], every_row: bool = False) -> Table:
    """Each beside the best row that matches its pattern, as each was the best of a grid.

    `results_of` gives the results of the experiment that a row names.
    """
    rows: list[Sequence[object]] = []
    for _, wanted in read_sheet(path, ("method", "system", "protocol", "published"), ("corpus", "experiment")):
        own = (row for row in results_of(wanted["experiment"]) if row.protocol == wanted["protocol"])
        best = max(
            (row for row in own if fnmatchcase(row.system, wanted["system"])),
            key=lambda row: row.accuracy,
            default=None,
        )
        if best or every_row:
            ours = (best.accuracy, best.balanced_accuracy, best.system) if best else ("", "", "not run")
            rows.append((wanted["method"], wanted["protocol"], wanted["published"], wanted["corpus"], *ours))
    header = ("method", "protocol", "published by its authors, %", "on", "accuracy here, %", "balanced %", "row")
    return Table(header, rows, decimals=2)
