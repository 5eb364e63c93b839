#!/usr/bin/env python3
"""List the files that isogloss wrote in an experiment from an earlier release, so that a user's own are never lost."""

from argparse import Namespace

from isogloss.experiment.options import add_experiment
from isogloss.experiment.outputs import Outputs
from isogloss.kaldi.options import Program

program = Program(__doc__)
add_experiment(program, seed=False)


def main(options: Namespace) -> None:
    Outputs(options.exp).take_over()


if __name__ == "__main__":
    program.run(main)
