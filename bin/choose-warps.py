#!/usr/bin/env python3
"""Store each piece's likeliest warp factor under a split's warp model, for all the systems that follow it."""

from argparse import Namespace

from isogloss.experiment.options import add_split, split_from, views
from isogloss.experiment.training import choose_warps
from isogloss.kaldi.options import Program

program = Program(__doc__)
program.option("views", "full", "the views of the pieces, with commas between")
add_split(program, "chains that end in vtln")


def main(options: Namespace) -> None:
    for chain in options.chains:
        choose_warps(split_from(options), chain, views(options.views))


if __name__ == "__main__":
    program.run(main)
