#!/usr/bin/env python3
"""Run jobs on this machine, each with its own log. It takes the place of Kaldi's run.pl."""

from isogloss.io.program import run_guarded
from isogloss.jobs.local import main

if __name__ == "__main__":
    run_guarded(main)
