#!/usr/bin/env bash
# Decodes each part of a split with its accent's model, by your own command, and merges the transcripts into DIR/text.
#
# Usage: steps/decode_by_accent.sh [options] SPLIT_DIR ACCENT2MODEL DIR COMMAND...
#
# ACCENT2MODEL has lines of an accent and its model. The line for unsure names the unadapted model. In COMMAND,
# {model}, {data} and {accent} stand for a part's model, data directory and accent, and {dir} for a folder to write in.
set -euo pipefail

# Options
transcript='{dir}/text'  # where the command leaves a part's lines of an utterance and its words
cmd=run.py  # how to run jobs
nj=0  # parts at once; 0 is one a core
# End of options

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh" 4+ "$@"
split=${arguments[0]} table=${arguments[1]} dir=${arguments[2]} decoder=("${arguments[@]:3}")

require_files "$split/spk2accent" "$table"
require_runnable "$dir"
[ ! -e "$dir/text" ] || [ -e "$dir/log/decode.1.sh" ] || die "$dir/text would be replaced, and is not from this step: choose another directory"
count=$(run_here decode-parts.py "${decoder[@]/#/--word=}" "$split" "$table" "$dir")
dispatch "JOB=1:$count" "$dir/log/decode.JOB.log" bash "$(shell_word "$dir")/log/decode.JOB.sh"
run_here decode-parts.py --verbose=-2 --merge="$transcript" "$split" "$table" "$dir"
