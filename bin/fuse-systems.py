#!/usr/bin/env python3
"""Fuse each test fold's scores with the members chosen for it, and measure every system."""

from argparse import Namespace

from isogloss.experiment.fusing import evaluate
from isogloss.experiment.options import add_protocols, experiment_from, protocols_from
from isogloss.kaldi.options import Program

program = Program(__doc__)

add_protocols(program)


def main(options: Namespace) -> None:
    evaluate(experiment_from(options), protocols_from(options))


if __name__ == "__main__":
    program.run(main)
