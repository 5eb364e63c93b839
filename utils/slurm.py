#!/usr/bin/env python3
"""Run jobs as Slurm job arrays, each with its own log. It takes the place of Kaldi's slurm.pl."""

from isogloss.io.program import run_guarded
from isogloss.jobs.slurm import main

if __name__ == "__main__":
    run_guarded(main)
