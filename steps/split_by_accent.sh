#!/usr/bin/env bash
# Splits a data directory by the accent identified for each speaker. Writes DIR/spk2accent and DIR/parts/ACCENT.
#
# Usage: steps/split_by_accent.sh [options] MODEL DATA DIR
set -euo pipefail

# Options
seconds=43  # decide from this much speech, at the start of each speaker's utterances
min_probability=0.3  # a speaker whose accent is less probable goes to the part called unsure
cmd=run.py  # how to run jobs
nj=0  # cores to use; 0 is all
# End of options

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh" 3 "$@"
model=${arguments[0]} data=${arguments[1]} dir=${arguments[2]}

require_files "$data/wav.scp" "$data/utt2spk"
run_logged "$dir/log/split.log" split-by-accent.py --seconds="$seconds" --min-probability="$min_probability" \
  "$model" "$data" "$dir"
sed -n 's/^split-by-accent\.py: //p' "$dir/log/split.log" >&2
