#!/usr/bin/env python3
"""Gather an experiment's results into results.tsv, and print the main ones."""

from argparse import Namespace
from pathlib import Path

from isogloss.io.program import Program
from isogloss.report.summary import gather_and_summarise

program = Program(__doc__)
program.option("stop-stage", 7, "the last stage that was run; what later ones left is out of date")
program.argument("exp", "the experiment directory", type=Path)


def main(options: Namespace) -> None:
    print(gather_and_summarise(options.exp, options.stop_stage))


if __name__ == "__main__":
    program.run(main)
