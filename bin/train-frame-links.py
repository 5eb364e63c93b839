#!/usr/bin/env python3
"""Train frame transforms or UBMs: the last link of each chain."""

from argparse import Namespace

from isogloss.io.program import Program
from isogloss.stages.options import (
    add_kaldi,
    add_seed,
    add_training,
)
from isogloss.stages.training import train_frame_links
from isogloss.stages.utterances import Utterances

program = Program(__doc__)
add_seed(program)
add_kaldi(program)
add_training(program)
program.argument("chains", "such as fbank-40/vtln or sdc-13-20/ubm-256", nargs="+")


def main(options: Namespace) -> None:
    train_frame_links(Utterances(options.data), options.models, options.chains, options.seed, options.kaldi)


if __name__ == "__main__":
    program.run(main)
