#!/usr/bin/env python3
"""Score each utterance as female and as male, and write scores.TAG.ark in each model's folder."""

from argparse import Namespace
from pathlib import Path

from isogloss.gender.tables import score_models
from isogloss.kaldi.options import Program

program = Program(__doc__)
program.argument("features", "what compute-voice-features.py wrote", type=Path)
program.argument("directory", "what train-gender-models.py wrote", type=Path)
program.argument("tag", "a name for these utterances")
program.argument("models", "any of networks, codebook-K and codebook-K/pitch-N", nargs="+")


def main(options: Namespace) -> None:
    score_models(options.features, options.directory, options.tag, options.models)


if __name__ == "__main__":
    program.run(main)
