#!/usr/bin/env python3
"""Join the shards' tables into each front end's feats.scp and vad.scp, and name the utterances that are lost."""

from argparse import Namespace

from isogloss.experiment.features import join_shards
from isogloss.experiment.options import add_shards, views
from isogloss.kaldi.options import Program

program = Program(__doc__)
add_shards(program, "shards", "how many shards there are")


def main(options: Namespace) -> None:
    join_shards(options.exp, options.shards, views(options.views), options.front_ends)


if __name__ == "__main__":
    program.run(main)
