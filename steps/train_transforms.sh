#!/usr/bin/env bash
# Trains a grid's frame transforms, such as VTLN and PCA, each in the folder of MODELS that its chain names.
# It also chooses the warp factor of every utterance, each from its own frames.
#
# Usage: steps/train_transforms.sh [options] GRID DATA MODELS [TEST_DATA...]
set -euo pipefail

# Options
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
    transforms)
      job --round "$round" --on-device true "$prefix/${chains[0]}" -- train-frame-links.py --seed="$seed" \
        --kaldi="$kaldi" "$data" "$models" "${chains[@]}"
      ;;
    warps)
      job --round "$round" "$prefix/${chains[0]}/warps" -- choose-warps.py ${tests[@]+"${tests[@]}"} \
        "$data" "$models" "${chains[0]}"
      ;;
  esac
done <"$grid"
end_step
