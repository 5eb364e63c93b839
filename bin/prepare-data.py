#!/usr/bin/env python3
"""Write a corpus's usable utterances as a data directory, with folds, and the rate and band to work in."""

from argparse import Namespace
from pathlib import Path

from isogloss.io.program import Program
from isogloss.stages.inventory import Inventory
from isogloss.stages.options import (
    add_seed,
)
from isogloss.stages.preparation import prepare_data

program = Program(__doc__)
program.option("folds", 3, "folds to deal the speakers into, if the corpus has none", minimum=2)
program.option("sample-rate", 16000, "the highest rate to work at, in Hz", minimum=8000)
program.argument(
    "--also",
    "another corpus and its inspection, whose rate is not to be passed",
    type=Path,
    nargs=2,
    action="append",
    default=[],
    metavar="DIR",
)
add_seed(program)
program.argument("corpus", "the corpus, as a data directory", type=Path)
program.argument("inspection", "its inspected shards", type=Path)
program.argument("data", "the data directory to write", type=Path)


def main(options: Namespace) -> None:
    rates = [facts.rate for other in options.also for facts in Inventory(*other).facts.values() if facts.rate]
    inventory = Inventory(options.corpus, options.inspection)
    prepare_data(inventory, options.data, options.folds, options.seed, min([options.sample_rate, *rates]))


if __name__ == "__main__":
    program.run(main)
