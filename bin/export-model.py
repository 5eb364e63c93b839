#!/usr/bin/env python3
"""Write the model directory: the chosen systems as trained on all speakers, their calibration and a card."""

from argparse import Namespace

from isogloss.experiment.export import export_model
from isogloss.experiment.options import add_protocols, experiment_from, protocols_from
from isogloss.kaldi.options import Program

program = Program(__doc__)

add_protocols(program)


def main(options: Namespace) -> None:
    export_model(experiment_from(options), protocols_from(options))


if __name__ == "__main__":
    program.run(main)
