#!/usr/bin/env python3
"""Compute one shard's features and voice activity, for every view and front end."""

from argparse import Namespace

from isogloss.experiment.features import compute_shard
from isogloss.experiment.options import add_detector, add_kaldi, add_shards, views
from isogloss.kaldi.options import Program

program = Program(__doc__)
add_kaldi(program)
add_detector(program)
program.option("lengths", True, "also write each piece's seconds of speech")
add_shards(program, "shard", "the shard, from 1")


def main(options: Namespace) -> None:
    compute_shard(
        options.exp,
        options.shard,
        views(options.views),
        options.front_ends,
        options.lengths,
        options.kaldi,
        options.speech_detector,
    )


if __name__ == "__main__":
    program.run(main)
