#!/usr/bin/env bash
# Trains a grid's i-vector extractors on DATA, and writes MODELS/CHAIN/ivector.scp for it and for each TEST_DATA.
# Pooled frames are written too. Supervectors are so wide that the next step computes them as it needs them.
#
# Usage: steps/train_embeddings.sh [options] GRID DATA MODELS [TEST_DATA...]
set -euo pipefail

# Options
keep=all  # the extractors to write: all, needed or none
supervectors=false  # write supervector.scp all the same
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
wanted=embeddings
! is_true "$supervectors" || wanted=all-embeddings
while read_grid_line; do
  [ "$kind" = $wanted ] || continue
  job --on-device true "$prefix/${chains[0]}" -- train-embeddings.py --keep="$keep" --seed="$seed" --kaldi="$kaldi" \
    ${tests[@]+"${tests[@]}"} "$data" "$models" "${chains[@]}"
done <"$grid"
end_step
