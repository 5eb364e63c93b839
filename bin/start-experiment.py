#!/usr/bin/env python3
"""Store a run's settings in its experiment directory, and check that it may start from the stage asked for."""

from argparse import Namespace

from isogloss.evaluation.folds import MOST_FOLDS
from isogloss.experiment.driver import start
from isogloss.experiment.options import add_experiment, add_fusion, fusion_from, names
from isogloss.experiment.settings import Settings
from isogloss.kaldi.options import Program

program = Program(__doc__)
program.option("stage", -1, "the first stage to force; -1 forces none")
program.option(
    "folds",
    3,
    "folds to deal the speakers into, if the corpus has none",
    choices=range(2, MOST_FOLDS + 1),
    metavar="INT",
)
program.option("sample-rate", 16000, "the highest rate to work at, in Hz", minimum=8000)
program.option("protocols", "full", "the protocols, with commas between")
program.option("keep-extractors", True, "write the folds' final.ie")
program.option("published", "", "a table of published figures to print beside the results")
program.argument(
    "--test-corpus", "the path of a test corpus; give it once for each", action="append", default=[], metavar="PATH"
)
add_fusion(program)
add_experiment(program)
program.argument("systems", "the systems, each a chain of links", nargs="*")


def main(options: Namespace) -> None:
    settings = Settings(
        systems=options.systems,
        protocols=names(options.protocols),
        folds=options.folds,
        seed=options.seed,
        sample_rate=options.sample_rate,
        balanced=options.balanced,
        keep_extractors=options.keep_extractors,
        fusion=fusion_from(options),
        published=options.published,
        test_corpora=options.test_corpus,
    )
    start(options.exp, settings, options.stage)


if __name__ == "__main__":
    program.run(main)
