#!/usr/bin/env python3
"""Measure a recogniser experiment's word error rates, and write results.tsv and report.html."""

from argparse import Namespace
from pathlib import Path

from isogloss.io.program import Program
from isogloss.report.recognition import AsrExperiment, write_report

program = Program(__doc__)
program.argument("exp", "the experiment directory", type=Path)


def main(options: Namespace) -> None:
    write_report(AsrExperiment(options.exp))


if __name__ == "__main__":
    program.run(main)
