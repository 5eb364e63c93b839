#!/usr/bin/env python3
"""Choose the systems to fuse, with the genetic algorithm."""

from argparse import Namespace

from isogloss.evaluation.protocols import protocol_named
from isogloss.experiment.fusing import choose_members
from isogloss.experiment.options import add_experiment, add_fusion, experiment_from, fusion_from, names
from isogloss.kaldi.options import Program

program = Program(__doc__)
add_fusion(program)
program.option("judges", "", "the protocols whose votes count, such as full,other-words; by default its own")
add_experiment(program)
program.argument("protocol", "the protocol to choose for", type=protocol_named)
program.argument("target", "the test fold to choose for, such as fold-1, or all for the final model")


def main(options: Namespace) -> None:
    judges = list(map(protocol_named, names(options.judges))) or [options.protocol]
    choose_members(experiment_from(options), options.protocol, options.target, fusion_from(options), judges)


if __name__ == "__main__":
    program.run(main)
