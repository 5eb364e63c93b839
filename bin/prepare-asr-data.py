#!/usr/bin/env python3
"""Set a recogniser experiment's test speakers aside, and write data/train and data/test."""

from argparse import Namespace

from isogloss.asr.experiment import AsrExperiment
from isogloss.experiment.options import add_experiment
from isogloss.kaldi.options import Program

program = Program(__doc__)
add_experiment(program, seed=False)


def main(options: Namespace) -> None:
    AsrExperiment(options.exp).prepare()


if __name__ == "__main__":
    program.run(main)
