#!/usr/bin/env python3
"""Write the model: the chosen systems as trained on all speakers, and their calibration. It is tried on audio first."""

from argparse import Namespace

from isogloss.experiment.export import export_model
from isogloss.experiment.options import add_detector, add_protocols, experiment_from, protocols_from
from isogloss.kaldi.options import Program

program = Program(__doc__)

add_detector(program)
add_protocols(program)


def main(options: Namespace) -> None:
    export_model(experiment_from(options), protocols_from(options), options.speech_detector)


if __name__ == "__main__":
    program.run(main)
