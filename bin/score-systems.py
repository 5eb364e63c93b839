#!/usr/bin/env python3
"""Train systems' projections, classifiers and frame scorers, and write their scores for other data directories."""

from argparse import Namespace

from isogloss.io.program import Program
from isogloss.links.base import Training
from isogloss.stages.options import (
    add_kaldi,
    add_seed,
    add_training,
    add_vectors,
    vectors_from,
)
from isogloss.stages.scoring import Scoring
from isogloss.stages.utterances import Utterances

program = Program(__doc__)
program.option("balanced", True, "flat priors, in place of the classes' shares of the training data")
program.option("train-speakers", 100, "the most speakers of a class for the thesis's gender classifiers", minimum=1)
add_vectors(program)
add_seed(program)
add_kaldi(program)
add_training(program, "to score")
program.argument("systems", "each a chain of links", nargs="+")


def main(options: Namespace) -> None:
    known = Training(None, options.seed, balanced=options.balanced, most_speakers=options.train_speakers)
    tests = list(map(Utterances, options.test))
    Scoring(Utterances(options.data), tests, vectors_from(options), known, options.kaldi).score(options.systems)


if __name__ == "__main__":
    program.run(main)
