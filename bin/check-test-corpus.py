#!/usr/bin/env python3
"""Refuse a test corpus that shares speakers or recordings with the training corpus."""

from argparse import Namespace

from isogloss.experiment.options import add_experiment, layout
from isogloss.experiment.testing import check_apart
from isogloss.kaldi.options import Program

program = Program(__doc__)
add_experiment(program, seed=False)
program.argument("test", "the test corpus's folder in the experiment, such as exp/test/1", type=layout)


def main(options: Namespace) -> None:
    check_apart(options.exp, options.test)


if __name__ == "__main__":
    program.run(main)
