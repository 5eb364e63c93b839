#!/usr/bin/env python3
"""Train the embeddings that share a UBM, such as i-vector extractors, and write every utterance's vectors."""

from argparse import Namespace

from isogloss.io.program import Program
from isogloss.stages.options import (
    add_kaldi,
    add_seed,
    add_training,
)
from isogloss.stages.training import KEEP, train_embeddings
from isogloss.stages.utterances import Utterances

program = Program(__doc__)
program.option("keep", "all", "the extractors to write; needed leaves out ranks cut from a higher one", choices=KEEP)
add_seed(program)
add_kaldi(program)
add_training(program, "to write vectors for too")
program.argument("chains", "such as sdc-13-20/ubm-256/ivector-200", nargs="+")


def main(options: Namespace) -> None:
    sets = list(map(Utterances, [options.data, *options.test]))
    train_embeddings(sets, options.models, options.chains, options.keep, options.seed, options.kaldi)


if __name__ == "__main__":
    program.run(main)
