#!/usr/bin/env bash
# Trains a grid's UBMs on a data directory, and writes MODELS/CHAIN/final.dubm for each.
#
# Usage: steps/train_ubms.sh [options] GRID DATA MODELS
set -euo pipefail

# Options
seed=0  # for all that is random
kaldi=false  # use Kaldi's binaries, as the step of this name in kaldi/ does
cmd=run.py  # how to run jobs
nj=0  # jobs at once; 0 is one a core
# End of options

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh" 3 "$@"
grid=${arguments[0]} data=${arguments[1]} models=${arguments[2]}

queue_in "$models"
while read_grid_line; do
  [ "$kind" = ubms ] || continue
  job --on-device true "$prefix/${chains[0]}" -- train-frame-links.py --seed="$seed" --kaldi="$kaldi" \
    "$data" "$models" "${chains[@]}"
done <"$grid"
end_step
