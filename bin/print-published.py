#!/usr/bin/env python3
"""Print every row of a table of published figures beside the figure of the experiment that it names."""

from argparse import Namespace
from pathlib import Path

from isogloss.evaluation.results import read_results
from isogloss.io.files import write_text
from isogloss.io.program import Program
from isogloss.report.published import beside_published

program = Program(__doc__)
program.argument("published", "the table, such as steps/conf/published/thesis.tsv", type=Path)
program.argument("folder", "the folder of the experiments; it gets published.tsv", type=Path)


def main(options: Namespace) -> None:
    results = {path.parent.name: read_results(path) for path in options.folder.glob("*/results.tsv")}
    table = beside_published(options.published, lambda name: results.get(name, []), every_row=True)
    write_text(options.folder / "published.tsv", table.tsv())
    print(table.plain())


if __name__ == "__main__":
    program.run(main)
