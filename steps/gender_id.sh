#!/usr/bin/env bash
# Guesses male or female for each speaker of a data directory, from all their utterances, and writes DATA/spk2gender.
#
# Usage: steps/gender_id.sh [options] DATA
set -euo pipefail

# Options
model=gender  # a gender model's directory, or gender for the shipped one
overwrite=false  # replace a spk2gender that is there already
cmd=run.py  # how to run jobs
nj=0  # cores to use; 0 is all
# End of options

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh" 1 "$@"
data=${arguments[0]}

require_files "$data/wav.scp" "$data/utt2spk"
[ "$overwrite" = true ] || [ ! -e "$data/spk2gender" ] || die "$data/spk2gender exists, and guesses would replace it: move it, or give --overwrite true"
run_logged "$data/log/gender_id.log" guess-genders.py "$model" "$data" "$data/spk2gender"
sed -n 's/^[a-z-]*\.py: warning: /warning: /p' "$data/log/gender_id.log" >&2
