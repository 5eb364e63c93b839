#!/usr/bin/env python3
"""Classify a labelled test corpus with a model, and write its answers and its accuracy."""

from argparse import Namespace

import isogloss
from isogloss.experiment.options import layout
from isogloss.experiment.testing import measure_model
from isogloss.kaldi.options import Program

program = Program(__doc__)
program.option("name", "test", "the protocol to name in the results")
program.argument("model", "the model directory")
program.argument("test", "the test corpus's folder in the experiment, such as exp/test/1", type=layout)


def main(options: Namespace) -> None:
    measure_model(isogloss.load(options.model), options.test, options.name)


if __name__ == "__main__":
    program.run(main)
