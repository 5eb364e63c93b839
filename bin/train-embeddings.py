#!/usr/bin/env python3
"""Fit the embeddings under one UBM on a split's training speakers, and write each piece's vectors."""

from argparse import Namespace

from isogloss.experiment.options import add_kaldi, add_split, split_from, views
from isogloss.experiment.training import KEEP, train_embeddings
from isogloss.kaldi.options import Program

program = Program(__doc__)
add_kaldi(program)
program.option("test-views", "", "the views of the held-out speakers to embed, with commas between")
program.option(
    "keep", "needed", "which extractors to write; needed leaves out those cut from a higher rank", choices=KEEP
)
program.option("parts", 0, "how many parts accumulate-statistics.py has stored; 0 takes the statistics here", minimum=0)
add_split(program, "chains that end in an embedding, such as sdc-13-20/ubm-512/ivector-200")


def main(options: Namespace) -> None:
    train_embeddings(
        split_from(options),
        options.chains,
        views(options.test_views),
        options.keep,
        options.seed,
        options.parts,
        options.kaldi,
    )


if __name__ == "__main__":
    program.run(main)
