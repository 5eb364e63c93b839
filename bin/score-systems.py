#!/usr/bin/env python3
"""Fit projections and classifiers on a split's training speakers, and score its held-out speakers."""

from argparse import Namespace

from isogloss.experiment.options import add_kaldi, add_split, split_from, views
from isogloss.experiment.scoring import score_leaving_each_speaker_out, score_systems
from isogloss.kaldi.options import Program

program = Program(__doc__)
add_kaldi(program)
program.option("test-views", "", "the views of the held-out speakers to score, with commas between")
program.option("balanced", True, "flat priors")
program.option("per-speaker", False, "refit for each held-out speaker, on all other speakers")
add_split(program, "whole systems")


def main(options: Namespace) -> None:
    split, settings = split_from(options), (options.balanced, options.seed, options.kaldi)
    if options.per_speaker:
        score_leaving_each_speaker_out(split, options.chains, *settings)
    else:
        score_systems(split, options.chains, views(options.test_views), *settings)


if __name__ == "__main__":
    program.run(main)
