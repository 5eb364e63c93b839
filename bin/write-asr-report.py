#!/usr/bin/env python3
"""Measure a recogniser experiment's word error rates, and write results.tsv and report.html."""

from argparse import Namespace

from isogloss.asr.experiment import AsrExperiment
from isogloss.experiment.options import add_experiment
from isogloss.kaldi.options import Program
from isogloss.report.recognition import write_report

program = Program(__doc__)
add_experiment(program, seed=False)


def main(options: Namespace) -> None:
    write_report(AsrExperiment(options.exp))


if __name__ == "__main__":
    program.run(main)
