#!/usr/bin/env python3
"""Queue a stage's next wave of out-of-date jobs under log/pending. Prints its number, jobs and GPUs a job."""

from argparse import Namespace

from isogloss.experiment.driver import queue_next
from isogloss.experiment.options import add_experiment
from isogloss.experiment.plan import LAST_STAGE
from isogloss.kaldi.options import Program

program = Program(__doc__)
program.option("after", 0, "the waves that this run has finished", minimum=0)
add_experiment(program, seed=False)
program.argument("stage", "the stage", type=int, choices=range(LAST_STAGE + 1), metavar="stage")


def main(options: Namespace) -> None:
    print(*queue_next(options.exp, options.stage, options.after))


if __name__ == "__main__":
    program.run(main)
