#!/usr/bin/env python3
"""Write the data directory of an experiment on your own vectors, and those of its test corpora. It reads no audio."""

from argparse import Namespace
from pathlib import Path

from isogloss.io.program import Program
from isogloss.stages.options import add_seed
from isogloss.stages.own_vectors import prepare_vector_data

program = Program(__doc__)
program.option("folds", 3, "folds to deal the speakers into, if the corpus has none", minimum=2)
add_seed(program)
program.argument("vectors", "the scp or ark file", type=Path)
program.argument("folders", "each has corpus/, and gets data/; the first is trained on", type=Path, nargs="+")


def main(options: Namespace) -> None:
    prepare_vector_data(options.vectors, options.folders[0], options.folders[1:], options.folds, options.seed)


if __name__ == "__main__":
    program.run(main)
