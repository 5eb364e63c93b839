#!/usr/bin/env python3
"""Check your own i-vectors or x-vectors against an experiment's utterances, and copy them into it."""

from argparse import Namespace
from pathlib import Path

from isogloss.experiment.options import add_experiment
from isogloss.experiment.training import import_vectors
from isogloss.kaldi.options import Program

program = Program(__doc__)
add_experiment(program, seed=False)
program.argument("vectors", "an scp or ark file with a vector for each utterance", type=Path)


def main(options: Namespace) -> None:
    import_vectors(options.exp, options.vectors)


if __name__ == "__main__":
    program.run(main)
