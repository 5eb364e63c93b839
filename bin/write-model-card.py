#!/usr/bin/env python3
"""Write the model's README.md: its classes, its data, and its accuracy on the folds and on any test corpora."""

from argparse import Namespace
from pathlib import Path

from isogloss.inference.storage import DESCRIPTION
from isogloss.io.files import read_text
from isogloss.io.program import Program
from isogloss.io.tracing import is_there
from isogloss.report.card import write_card
from isogloss.report.experiment import Experiment

program = Program(__doc__)
program.option("tests", 0, "how many test corpora the model has been tried on", minimum=0)
program.option("credit", "", "a Markdown file to end the card with")
program.argument("exp", "the experiment directory", type=Path)


def main(options: Namespace) -> None:
    if is_there(options.exp / "model" / DESCRIPTION):  # systems on the user's own vectors make no model
        write_card(Experiment(options.exp, options.tests), read_text(options.credit) if options.credit else "")


if __name__ == "__main__":
    program.run(main)
