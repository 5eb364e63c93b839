#!/usr/bin/env python3
"""Fit the embeddings under one UBM on a split's training speakers, and write each piece's vectors."""

from argparse import Namespace

from isogloss.experiment.options import add_split, split_from, views
from isogloss.experiment.training import KEEP, train_embeddings
from isogloss.kaldi.options import Program

program = Program(__doc__)
program.option("test-views", "", "the views of the held-out speakers to embed, with commas between")
program.option(
    "keep", "needed", "which extractors to write; needed leaves out those cut from a higher rank", choices=KEEP
)
add_split(program, "chains that end in an embedding, such as sdc-13-20/ubm-512/ivector-200")


def main(options: Namespace) -> None:
    train_embeddings(split_from(options), options.chains, views(options.test_views), options.keep, options.seed)


if __name__ == "__main__":
    program.run(main)
