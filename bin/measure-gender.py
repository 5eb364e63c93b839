#!/usr/bin/env python3
"""Measure every gender classifier on every corpus, pooled over the splits."""

from argparse import Namespace

from isogloss.experiment.options import add_experiment
from isogloss.gender.deciding import evaluate
from isogloss.gender.settings import GenderExperiment
from isogloss.kaldi.options import Program

program = Program(__doc__)
add_experiment(program, seed=False)


def main(options: Namespace) -> None:
    evaluate(GenderExperiment(options.exp))


if __name__ == "__main__":
    program.run(main)
