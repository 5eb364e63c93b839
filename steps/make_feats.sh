#!/usr/bin/env bash
# Computes a grid's front ends for a data directory, as DIR/feats/FRONT_END/feats.scp and vad.scp. Those of the
# protocols' excerpts go under DIR/views.
#
# Usage: steps/make_feats.sh [options] GRID DATA DIR
set -euo pipefail

# Options
sample_rate=16000  # the rate to work at
band=  # the two edges to filter the audio to, in Hz
clip_seconds=0  # use only this much from the start of each utterance; 0 is all
speech_detector=trained  # or sohn
encoders=  # the folder of fetch_encoders.sh
protocols=full  # the protocols whose excerpts are wanted
copies=0  # varied copies of each utterance
seed=0  # for all that is random
kaldi=false  # use Kaldi's binaries, as the step of this name in kaldi/ does
cmd=run.py  # how to run jobs
nj=0  # jobs at once; 0 is one a core
# End of options

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh" 3 "$@"
grid=${arguments[0]} data=${arguments[1]} dir=${arguments[2]}

queue_in "$dir"
shards=$(run_here split-data.py "$data" "$dir/shards")
common=(--protocols="$protocols" --copies="$copies" --sample-rate="$sample_rate") front_ends=()
while read_grid_line; do
  case $kind in
    front-ends) name=feats on_device=false ;;
    encoder) name=${chains[0]} on_device=true ;;
    genders)
      [ -s "$data/spk2gender" ] ||
        job "$prefix/genders" -- guess-genders.py --require-all=false gender "$data" "$dir/feats/spk2gender"
      continue
      ;;
    *) continue ;;
  esac
  front_ends+=(${chains[@]+"${chains[@]}"})
  for ((shard = 1; shard <= shards; shard++)); do
    job --on-device "$on_device" "$prefix/$name/$shard" -- compute-front-ends.py "${common[@]}" --band="$band" \
      --clip-seconds="$clip_seconds" --speech-detector="$speech_detector" --encoders="$encoders" --seed="$seed" \
      --kaldi="$kaldi" "$dir/shards/$shard" "$dir" ${chains[@]+"${chains[@]}"}
  done
done <"$grid"
job --round 2 "$prefix/join" -- join-front-ends.py "${common[@]}" "$data" "$shards" "$dir" ${front_ends[@]+"${front_ends[@]}"}
end_step
