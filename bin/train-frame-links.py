#!/usr/bin/env python3
"""Fit frame transforms or UBMs on a split's training speakers."""

from argparse import Namespace

from isogloss.experiment.options import add_kaldi, add_split, split_from
from isogloss.experiment.training import train_frame_links
from isogloss.kaldi.options import Program

program = Program(__doc__)
add_kaldi(program)
add_split(program, "chains whose last link is to be fitted, such as sdc-13-20/ubm-512")


def main(options: Namespace) -> None:
    train_frame_links(split_from(options), options.chains, options.seed, options.kaldi)


if __name__ == "__main__":
    program.run(main)
