#!/usr/bin/env bash
# Trains a grid's projections, classifiers and frame scorers on DATA, and scores each TEST_DATA with them.
# The scores of test go to MODELS/SYSTEM/scores.ark, and those of test.NAME to scores.NAME.ark.
#
# Usage: steps/score_systems.sh [options] GRID DATA MODELS [TEST_DATA...]
set -euo pipefail

# Options
balanced=true  # flat priors
train_speakers=100  # the most speakers of a class for the thesis's gender classifiers
stored_supervectors=false  # read supervector.scp, in place of computing supervectors
vectors=  # the scp file of the systems that start with vectors
seed=0  # for all that is random
kaldi=false  # use Kaldi's binaries, as the step of this name in kaldi/ does
cmd=run.py  # how to run jobs
nj=0  # jobs at once; 0 is one a core
# End of options

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh" 3+ "$@"
grid=${arguments[0]} data=${arguments[1]} models=${arguments[2]}

queue_in "$models"
use_tests "${arguments[@]:3}"
while read_grid_line; do
  case $kind in
    back-ends) on_device=false ;;
    wide-back-ends) on_device=true ;; # they collect their own statistics
    *) continue ;;
  esac
  job --on-device "$on_device" "$prefix/${chains[0]}" -- score-systems.py --balanced="$balanced" --seed="$seed" \
    --train-speakers="$train_speakers" --stored-supervectors="$stored_supervectors" --vectors="$vectors" \
    --kaldi="$kaldi" ${tests[@]+"${tests[@]}"} "$data" "$models" "${chains[@]}"
done <"$grid"
end_step
