#!/usr/bin/env bash
# Stores the pretrained encoders that a grid's front ends need in DIR.
#
# Usage: steps/fetch_encoders.sh [options] GRID DIR
set -euo pipefail

# Options
folder=  # a folder of weights to use in place of a download
cmd=run.py  # how to run jobs
nj=0  # jobs at once; 0 is one a core
# End of options

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh" 2 "$@"
grid=${arguments[0]} dir=${arguments[1]}

[[ $(<"$grid") == *$'\nencoder '* ]] || exit 0
queue_in "$dir"
while read_grid_line; do
  [ "$kind" = encoder ] || continue
  # Here, and not in a job, the user sees its progress. A cluster's nodes may have no network either.
  run_here fetch-encoder.py --prepare --folder="$folder" "$dir" "${chains[@]}"
  job "$prefix/${chains[0]}" -- fetch-encoder.py --folder="$folder" "$dir" "${chains[@]}"
done <"$grid"
end_step
