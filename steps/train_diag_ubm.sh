#!/usr/bin/env bash
# Trains a diagonal UBM on the speech frames of a data directory, and writes DIR/final.dubm.
#
# Usage: steps/train_diag_ubm.sh [options] DATA NUM_GAUSS DIR
set -euo pipefail

# Options
num_iters=5  # EM iterations after the splitting
seed=0  # for sampling and splitting
cmd=run.py  # how to run jobs
nj=0  # cores to use; 0 is all
# End of options

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh" 3 "$@"
data=${arguments[0]} num_gauss=${arguments[1]} dir=${arguments[2]}

use_frames_of "$data"
run_logged "$dir/log/train_ubm.log" gmm-global-train.py --num-gauss="$num_gauss" --num-iters="$num_iters" \
  --seed="$seed" "$vad" "$feats" "$dir/final.dubm"
