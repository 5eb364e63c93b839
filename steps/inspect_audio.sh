#!/usr/bin/env bash
# Decodes every utterance of a data directory, and measures it or names its fault, in DIR/1 and up.
#
# Usage: steps/inspect_audio.sh [options] DATA DIR
set -euo pipefail

# Options
speech_detector=trained  # or sohn
cmd=run.py  # how to run jobs
nj=0  # jobs at once; 0 is one a core
# End of options

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh" 2 "$@"
data=${arguments[0]} dir=${arguments[1]}

queue_in "$dir"
shards=$(run_here split-data.py "$data" "$dir")
for ((shard = 1; shard <= shards; shard++)); do
  job "$prefix/$shard" -- inspect-audio.py --speech-detector="$speech_detector" "$dir/$shard"
done
end_step
