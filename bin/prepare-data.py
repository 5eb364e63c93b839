#!/usr/bin/env python3
"""Write an experiment's data directory: the usable utterances of its corpus, with speakers dealt into folds."""

from argparse import Namespace

from isogloss.experiment.options import add_experiment
from isogloss.experiment.preparation import prepare_data
from isogloss.kaldi.options import Program

program = Program(__doc__)
program.option("folds", 3, "folds to deal the speakers into, if the corpus has none", minimum=2)
program.option("sample-rate", 16000, "the highest rate to work at, in Hz", minimum=8000)
add_experiment(program)


def main(options: Namespace) -> None:
    prepare_data(options.exp, options.folds, options.seed, options.sample_rate)


if __name__ == "__main__":
    program.run(main)
