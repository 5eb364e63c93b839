#!/usr/bin/env python3
"""Store an accent run's settings in its experiment directory, and check that it may start from the stage asked for."""

from argparse import Namespace

from isogloss.experiment.driver import start
from isogloss.experiment.options import add_fusion, add_start, common_from, fusion_from, names
from isogloss.experiment.settings import Settings
from isogloss.kaldi.options import Program

program = Program(__doc__)
add_start(program, folds=3)
program.option("protocols", "full", "the protocols, with commas between")
program.option("keep-extractors", True, "write the folds' final.ie")
program.option("published", "", "a table of published figures to print beside the results")
program.option("vectors", "", "an scp file of your own vectors, for the systems that start with vectors")
program.option("any-text", False, "choose members on the votes of other-words as well as full")
program.option("local", False, "jobs will run on this machine, so check that it has the device")
add_fusion(program)
program.argument("systems", "the systems, each a chain of links", nargs="*")


def main(options: Namespace) -> None:
    settings = Settings(
        **common_from(options),
        systems=" ".join(options.systems).split(),
        protocols=names(options.protocols),
        balanced=options.balanced,
        keep_extractors=options.keep_extractors,
        fusion=fusion_from(options),
        published=options.published,
        vectors=options.vectors,
        any_text=options.any_text,
    )
    start(options.exp, settings, options.stage, options.local)


if __name__ == "__main__":
    program.run(main)
