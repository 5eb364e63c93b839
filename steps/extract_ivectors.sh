#!/usr/bin/env bash
# Extracts an i-vector from each utterance of a data directory, and writes DIR/ivector.scp.
#
# Usage: steps/extract_ivectors.sh [options] EXTRACTOR_DIR DATA DIR
set -euo pipefail

# Options
cmd=run.py  # how to run jobs
nj=0  # cores to use; 0 is all
# End of options

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh" 3 "$@"
extractor=${arguments[0]} data=${arguments[1]} dir=${arguments[2]}

# In an experiment, the UBM is one folder above its extractors.
ubm=$extractor/final.dubm
[ -f "$ubm" ] || [ ! -f "$extractor/../final.dubm" ] || ubm=$extractor/../final.dubm
require_files "$extractor/final.ie" "$ubm"
use_frames_of "$data"
mkdir -p "$dir"
dir=$(cd "$dir" && pwd)
[[ $dir != *,* ]] || die "$dir has a comma, which Kaldi's ark,scp: cannot take: choose another directory"
run_logged "$dir/log/extract.log" ivector-extract-from-feats.py "$vad" "$ubm" "$extractor/final.ie" "$feats" \
  "ark,scp:$dir/ivector.ark,$dir/ivector.scp"
