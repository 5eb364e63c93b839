#!/usr/bin/env python3
"""Estimate a PLDA model from vectors that are grouped by speaker or class."""

import logging
from argparse import Namespace

import numpy as np

from isogloss.backends.plda import Plda
from isogloss.errors import InputError, some_of
from isogloss.io.program import Program
from isogloss.io.tables import open_table, read_labels, stack_vectors

program = Program(__doc__)
program.option("num-em-iters", 10, "iterations of EM", minimum=0)
program.option("binary", True, "write the model in binary")
program.argument("spk2utt_rspecifier", "each speaker's utterances, such as ark:spk2utt")
program.argument("rspecifier", "the vectors")
program.argument("plda", "the model to write")


def main(options: Namespace) -> None:
    table, groups = open_table(options.rspecifier), read_labels(options.spk2utt_rspecifier)
    listed = [(key, speaker) for speaker, keys in groups.items() for key in keys.split()]
    if not (found := [each for each in listed if each[0] in table]):
        raise InputError(f"{options.rspecifier} has none of the utterances of {options.spk2utt_rspecifier}")
    if missing := [key for key, _ in listed if key not in table]:
        logging.getLogger("isogloss").warning("there is no vector for %s", some_of(missing))
    keys, speakers = zip(*found, strict=True)
    vectors, classes = stack_vectors(table, keys, options.rspecifier), np.unique(speakers, return_inverse=True)[1]
    Plda.fit(vectors, classes, options.num_em_iters).write(options.plda, options.binary)


if __name__ == "__main__":
    program.run(main)
