#!/usr/bin/env python3
"""Write a gender experiment's report.html, and each of its tables as a TSV file."""

from argparse import Namespace

from isogloss.experiment.options import add_experiment
from isogloss.gender.settings import GenderExperiment
from isogloss.kaldi.options import Program
from isogloss.report.gender import write_report

program = Program(__doc__)
add_experiment(program, seed=False)


def main(options: Namespace) -> None:
    write_report(GenderExperiment(options.exp))


if __name__ == "__main__":
    program.run(main)
