#!/usr/bin/env python3
"""Write each split's data directories, splits.txt, and under fusion/ the lists of the held-out scores to come."""

from argparse import Namespace
from pathlib import Path

from isogloss.evaluation.protocols import wanted_protocols
from isogloss.io.data_dir import DataDir
from isogloss.io.program import Program, names
from isogloss.stages.options import (
    add_excerpts,
    add_seed,
)
from isogloss.stages.settings import test_names
from isogloss.stages.splits import Splits

program = Program(__doc__)
add_excerpts(program)
program.option("inner", True, "also make the inner splits that a fusion's members are chosen on")
program.argument(
    "--test-corpus",
    "the path of a test corpus, in DIRECTORY/test/N, for every fold to score",
    action="append",
    default=[],
    metavar="PATH",
)
add_seed(program)
program.argument("corpus", "the corpus as it was listed, to count what has been left out", type=Path)
program.argument("data", "the data directory, with its spk2fold", type=Path)
program.argument("directory", "the folder that has feats/", type=Path)


def main(options: Namespace) -> None:
    root, corpus = options.directory.resolve(), DataDir.read(options.corpus)
    splits = Splits(DataDir.read(options.data), root, options.seed, options.inner, options.copies > 0)
    for protocol in wanted_protocols(names(options.protocols), options.copies):
        splits.add_protocol(protocol, corpus)
    for number, name in enumerate(test_names(options.test_corpus), 1):
        splits.add_test_corpus(number, name, root / "test" / str(number))
    splits.write()


if __name__ == "__main__":
    program.run(main)
