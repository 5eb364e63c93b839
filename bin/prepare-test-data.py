#!/usr/bin/env python3
"""Write a test corpus's usable utterances. It is refused if it shares speakers or recordings with training."""

from argparse import Namespace
from pathlib import Path

from isogloss.io.program import Program
from isogloss.stages.inventory import Inventory
from isogloss.stages.testing import prepare_test_data

program = Program(__doc__)
program.argument("training", "the training corpus, as a data directory, and its inspected shards", type=Path, nargs=2)
program.argument("test", "the same of the test corpus", type=Path, nargs=2)
program.argument("data", "the data directory to write", type=Path)


def main(options: Namespace) -> None:
    prepare_test_data(Inventory(*options.training), Inventory(*options.test), options.data)


if __name__ == "__main__":
    program.run(main)
