#!/usr/bin/env python3
"""Store one part of a split's training statistics under a UBM, for a corpus too large to hold in memory."""

from argparse import Namespace

from isogloss.experiment.options import add_split, split_from
from isogloss.experiment.training import accumulate_statistics
from isogloss.kaldi.options import Program

program = Program(__doc__)
program.option("part", 1, "the part, from 1", minimum=1)
program.option("parts", 1, "how many parts there are", minimum=1)
add_split(program, "chains that end in a UBM, such as sdc-13-20/ubm-512")


def main(options: Namespace) -> None:
    for chain in options.chains:
        accumulate_statistics(split_from(options), chain, options.part, options.parts)


if __name__ == "__main__":
    program.run(main)
