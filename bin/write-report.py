#!/usr/bin/env python3
"""Write report.html, and each of its tables as a TSV file."""

from argparse import Namespace
from pathlib import Path

from isogloss.io.program import Program
from isogloss.report.experiment import Experiment
from isogloss.report.sections import write_report

program = Program(__doc__)
program.option("tests", 0, "how many test corpora the model has been tried on", minimum=0)
program.argument("exp", "the experiment directory", type=Path)


def main(options: Namespace) -> None:
    write_report(Experiment(options.exp, options.tests))


if __name__ == "__main__":
    program.run(main)
