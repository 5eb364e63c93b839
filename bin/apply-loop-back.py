#!/usr/bin/env python3
"""Settle disagreements between codebook and pitch by shifting the audio, for every model of an experiment."""

from argparse import Namespace

from isogloss.experiment.options import add_experiment
from isogloss.gender.deciding import run_loop_back
from isogloss.gender.settings import GenderExperiment
from isogloss.kaldi.options import Program

program = Program(__doc__)
add_experiment(program, seed=False)
program.argument("corpus", "0 for the training corpus, or a test corpus's number", type=int)


def main(options: Namespace) -> None:
    experiment = GenderExperiment(options.exp)
    run_loop_back(experiment, experiment.corpora[options.corpus])


if __name__ == "__main__":
    program.run(main)
