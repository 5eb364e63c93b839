#!/usr/bin/env python3
"""Write the model's README.md: its classes, its data, and its accuracy on the folds and on any test corpora."""

from argparse import Namespace

from isogloss.experiment.options import add_experiment, experiment_from
from isogloss.kaldi.options import Program
from isogloss.report.card import write_card

program = Program(__doc__)
program.option("tests", 0, "how many test corpora the model was tried on", minimum=0)
add_experiment(program)


def main(options: Namespace) -> None:
    write_card(experiment_from(options), options.tests)


if __name__ == "__main__":
    program.run(main)
