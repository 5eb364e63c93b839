#!/usr/bin/env python3
"""Write report.html, and each of its tables as a TSV file."""

from argparse import Namespace

from isogloss.experiment.options import add_protocols, experiment_from, protocols_from
from isogloss.kaldi.options import Program
from isogloss.report.accent import write_report

program = Program(__doc__)
program.option("published", "", "a table of published figures to show beside the results")
program.option("tests", 0, "how many test corpora have results to show", minimum=0)
add_protocols(program)


def main(options: Namespace) -> None:
    write_report(experiment_from(options), protocols_from(options), options.published, options.tests)


if __name__ == "__main__":
    program.run(main)
