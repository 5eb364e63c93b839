# shellcheck shell=bash disable=SC2034
# How jobs are run. run.py runs them on this machine, one for each core unless --nj says otherwise.
cmd=run.py
