#!/usr/bin/env bash
# shellcheck disable=SC2034
# Choosing a speech recogniser by accent, from a corpus with transcripts to the word error rate of each choice.
#
# Usage: run.sh --corpus PATH [options]
#
# A plain run redoes only what is out of date. Settings come from the recipe's conf/asr.conf, then from --config,
# then from the command line. An experiment remembers the last two.
#
# Stages: 0 test speakers, 1 accent model, 2 adaptation, 3 identification, 4 decoding, 5 speaker adaptation, 6 results.
set -euo pipefail

# Options
corpus=  # ABI-1, the Speech Accent Archive, or any corpus with accents and transcripts
prepare=prepare_csv.py  # the script in local/ that lists the corpus
classes=  # the accents to keep, or all; by default, those usual for the corpus
test_corpus=()  # a corpus to test on, in place of some of the corpus's own speakers; give it once for each
exp=  # the experiment directory; by default, exp/ in the recipe
stage=  # redo this stage and all after it
stop_stage=6  # stop after this stage
forget=()  # a remembered option to drop, or all for all but the corpus; give it once for each
nj=0  # jobs at once; 0 is one a core
cmd=run.py  # how to run jobs; cmd.sh sets it
seed=0  # for the test speakers and all else that is random
test_speakers=5  # the speakers of each accent to test on, unless the corpus has a fold called test
adapt_speakers=20  # the most speakers to adapt each accent's model on
standard_accent=  # the accent of the control, B1; by default sse, usa, or else the largest
seconds=43  # the seconds of speech to identify the accent from, such as "43 10"; the longest is A0's
min_probability=0.3  # a speaker whose accent is less probable gets the unadapted model
accent_config=conf/default.conf  # the accent model's configuration
folds=3  # the accent model's folds
sample_rate=16000  # the rate that the accent model works at, unless some recording's is lower
kaldi_stages=  # the accent model's stages to run with Kaldi's binaries, such as 1,2,3,4
whisper_folder=  # a folder of Whisper weights to use in place of a download
# End of options

recipe=$(cd "$(dirname "$0")" && pwd) default_config=asr.conf transcripts=true
# shellcheck source=utils/experiment.sh
. "$recipe/utils/experiment.sh"
open_experiment "$@"
start_experiment
data=$exp/data

if stage 0 "check the audio, and set the test speakers aside"; then
  tests=()
  for dir in "$exp" ${test_dirs[@]+"${test_dirs[@]}"}; do
    step steps/inspect_audio.sh "$dir/corpus" "$dir/inspection"
    [ "$dir" = "$exp" ] || tests+=(--test "$dir/corpus" "$dir/inspection")
  done
  job --round 2 speakers -- prepare-asr-data.py --test-speakers="$test_speakers" --adapt-speakers="$adapt_speakers" \
    --folds="$folds" --standard-accent="$standard_accent" --seed="$seed" ${tests[@]+"${tests[@]}"} \
    "$exp/corpus" "$exp/inspection" "$data"
fi

# The accent model is a recipe of its own. It is brought up to date whichever stage is asked for.
train_accent_model() {
  "$recipe/steps/run.sh" --forget all --config "$accent_config" --corpus "$data/train" --exp "$exp/accent" --nj "$nj" \
    --cmd "$cmd" --seed "$seed" --folds "$folds" --sample-rate "$sample_rate" --kaldi-stages "$kaldi_stages" \
    --whisper-folder "$whisper_folder" "$@" | sed -n 's/^\(Stage\|Balanced\)/  &/p'
}
if stage 1 "the accent model, from the other speakers (its own recipe, in $exp/accent)"; then
  train_accent_model ${stage:+--stage 0}
elif [ "$stop_stage" -ge 1 ]; then
  train_accent_model
fi

if stage 2 "adapt the recogniser to each accent"; then
  job unadapted -- sphinx-copy-model.py "$exp/models/unadapted"
  while read -r model; do
    job --round 2 "$model" -- sphinx-adapt.py "$exp/models/unadapted" "$data/$model" "$exp/models/$model"
  done <"$data/accents.txt"
fi

if stage 3 "identify the test speakers' accents"; then
  job identify -- identify-accents.py --seconds="$seconds" --min-probability="$min_probability" \
    "$exp/accent/model" "$data/test" "$exp/decisions"
fi

# A decoding is given a speaker's audio, and neither their words nor their accent.
if stage 4 "decode"; then
  decodings=$(run_here list-decodings.py --seconds="$seconds" "$data" "$exp/decisions")
  while read -r model speaker _; do
    job "$model/$speaker" -- sphinx-decode.py "$exp/models/$model" "$data/speakers/$speaker" "$exp/decode/$model/$speaker"
  done <<<"$decodings"
fi

if stage 5 "adapt to each speaker, and decode again"; then
  decodings=$(run_here list-decodings.py --seconds="$seconds" "$data" "$exp/decisions")
  while read -r model speaker adapts; do
    ! "$adapts" || job "$model/$speaker" -- sphinx-decode.py --first-pass="$exp/decode/$model/$speaker/text" \
      "$exp/models/$model" "$data/speakers/$speaker" "$exp/decode/$model/$speaker/second-pass"
  done <<<"$decodings"
fi

if stage 6 "word error rates"; then
  job report -- write-asr-report.py "$exp"
fi

finish
