#!/usr/bin/env python3
"""Set a recogniser's test speakers aside, and write the data directories to adapt on and to decode."""

from argparse import Namespace
from pathlib import Path

from isogloss.asr.speakers import set_aside_speakers, write_parts
from isogloss.asr.sphinx import require_recogniser
from isogloss.io.program import Program
from isogloss.stages.inventory import Inventory
from isogloss.stages.options import (
    add_seed,
)

program = Program(__doc__)
program.option("test-speakers", 5, "the speakers of each accent to test on", minimum=1)
program.option("adapt-speakers", 20, "the most speakers to adapt each accent's model on", minimum=1)
program.option("folds", 3, "the fewest speakers that an accent must have besides those tested", minimum=2)
program.option("standard-accent", "", "the accent of the control, B1")
program.argument(
    "--test", "a test corpus and its inspected shards", type=Path, nargs=2, action="append", default=[], metavar="DIR"
)
add_seed(program)
program.argument("corpus", "the corpus, as a data directory, and its inspected shards", type=Path, nargs=2)
program.argument("directory", "where to write train/, test/, accent-NAME/ and speakers/", type=Path)


def main(options: Namespace) -> None:
    require_recogniser()
    corpus, tests = Inventory(*options.corpus), [Inventory(*each) for each in options.test]
    train, test = set_aside_speakers(corpus, tests, options.test_speakers, options.folds, options.seed)
    write_parts(train, test, options.directory, options.adapt_speakers, options.standard_accent, options.seed)


if __name__ == "__main__":
    program.run(main)
