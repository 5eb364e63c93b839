#!/usr/bin/env python3
"""Write the gender model's directory, and measure that model on the test corpora."""

from argparse import Namespace

from isogloss.experiment.options import add_experiment
from isogloss.gender.deciding import export_model
from isogloss.gender.settings import GenderExperiment
from isogloss.kaldi.options import Program

program = Program(__doc__)
add_experiment(program, seed=False)


def main(options: Namespace) -> None:
    export_model(GenderExperiment(options.exp))


if __name__ == "__main__":
    program.run(main)
