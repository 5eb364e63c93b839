# shellcheck shell=bash disable=SC2034
# How jobs are run. run.py runs them on this machine, one for each core unless --nj says otherwise.
cmd=run.py
# On a Slurm cluster. Further options go to sbatch.
# cmd="slurm.py --mem 4G --time 4:00:00"
