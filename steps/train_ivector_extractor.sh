#!/usr/bin/env bash
# Trains an i-vector extractor under a diagonal UBM. Writes DIR/final.ie, with a copy of the UBM beside it.
#
# Usage: steps/train_ivector_extractor.sh [options] UBM_DIR/final.dubm DATA DIR
set -euo pipefail

# Options
ivector_dim=400  # the rank of T
num_iters=3  # EM iterations; a random start needs 10 or more
start=svd  # where T starts: svd or random
seed=0  # for the start
cmd=run.py  # how to run jobs
nj=0  # cores to use; 0 is all
# End of options

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh" 3 "$@"
ubm=${arguments[0]} data=${arguments[1]} dir=${arguments[2]}

require_files "$ubm"
use_frames_of "$data"
run_logged "$dir/log/train_extractor.log" ivector-extractor-train.py --ivector-dim="$ivector_dim" \
  --num-iters="$num_iters" --start="$start" --seed="$seed" "$vad" "$ubm" "$feats" "$dir/final.ie"
[ "$ubm" -ef "$dir/final.dubm" ] || { cp "$ubm" "$dir/.final.dubm.partial" && mv "$dir/.final.dubm.partial" "$dir/final.dubm"; }
