#!/usr/bin/env python3
"""Choose the systems to fuse, with the genetic algorithm."""

from argparse import Namespace

from isogloss.evaluation.protocols import protocol_named
from isogloss.experiment.fusing import choose_members
from isogloss.experiment.options import add_experiment, add_fusion, experiment_from, fusion_from
from isogloss.kaldi.options import Program

program = Program(__doc__)
add_fusion(program)
add_experiment(program)
program.argument("protocols", "the protocol to choose for, or several to share one choice, such as full,other-words")
program.argument("target", "the test fold to choose for, such as fold-1, or all for the final model")


def main(options: Namespace) -> None:
    protocols = [protocol_named(name) for name in options.protocols.split(",")]
    choose_members(experiment_from(options), protocols, options.target, fusion_from(options))


if __name__ == "__main__":
    program.run(main)
