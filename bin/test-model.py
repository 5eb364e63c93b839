#!/usr/bin/env python3
"""Classify a labelled data directory with a model, and write utt2hyp and results.tsv."""

from argparse import Namespace
from pathlib import Path

import isogloss
from isogloss.io.data_dir import DataDir
from isogloss.io.program import Program
from isogloss.stages.settings import test_names
from isogloss.stages.testing import measure_model

program = Program(__doc__)
program.option("row", "fusion", "the system to name in the results")
program.option("vectors", "", "the scp or ark file, for a model that classifies vectors")
program.argument(
    "--test-corpus",
    "the path of each test corpus up to this one, to name it",
    action="append",
    required=True,
    metavar="PATH",
)
program.argument("model", "the model directory")
program.argument("corpus", "the corpus as it was listed, to count what has been left out", type=Path)
program.argument("data", "its usable utterances", type=Path)
program.argument("directory", "where to write", type=Path)


def main(options: Namespace) -> None:
    model, listed = isogloss.load(options.model), len(DataDir.read(options.corpus).utt2spk)
    measure_model(
        model,
        DataDir.read(options.data),
        listed,
        options.directory,
        options.row,
        test_names(options.test_corpus)[-1],
        options.vectors,
    )


if __name__ == "__main__":
    program.run(main)
