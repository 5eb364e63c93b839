#!/usr/bin/env python3
"""Run jobs on this machine, each with its own log. It takes the place of Kaldi's run.pl."""

from isogloss.kaldi.options import run_guarded
from isogloss.runners.local import main

if __name__ == "__main__":
    run_guarded(main)
