#!/usr/bin/env python3
"""Train K-harmonic-means codebooks, pitch GMMs in context, or the default's networks."""

from argparse import Namespace
from pathlib import Path

from isogloss.gender.tables import train_models
from isogloss.kaldi.options import Program

program = Program(__doc__)
program.option("seed", 0, "for all that is random", minimum=0)
program.argument("features", "what compute-voice-features.py wrote", type=Path)
program.argument("labels", "the utterances to train on, each with m or f", type=Path)
program.argument("directory", "where each model gets a folder", type=Path)
program.argument("models", "any of networks, codebook-K and codebook-K/pitch-N", nargs="+")


def main(options: Namespace) -> None:
    train_models(options.features, options.labels, options.directory, options.models, options.seed)


if __name__ == "__main__":
    program.run(main)
