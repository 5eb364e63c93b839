#!/usr/bin/env python3
"""Make ready the next round of queued jobs that are out of date. Prints its number, its jobs and the GPUs a job."""

from argparse import Namespace
from pathlib import Path

from isogloss.io.program import Program
from isogloss.jobs.queue import finish_stage, next_round, read_queue

program = Program(__doc__)
program.option("after", 0, "the last round that has run", minimum=0)
program.option("device", "cpu", "where the large matrix products run")
program.option(
    "earlier", "", "the stage's earlier queues; once these jobs are done too, the stage is noted as finished"
)
program.argument("queue", "the jobs, as the shell's job wrote them", type=Path)
program.argument("root", "the folder whose log/ keeps the records", type=Path)
program.argument("logs", "the folder for these jobs' logs", type=Path)


def main(options: Namespace) -> None:
    jobs = read_queue(options.queue)
    number, count, gpus, wave = next_round(jobs, options.logs, options.root, options.after, options.device)
    if options.earlier and not count:
        finish_stage(read_queue(Path(options.earlier)) + jobs, options.logs, options.root)
    print(number, count, gpus, wave)


if __name__ == "__main__":
    program.run(main)
