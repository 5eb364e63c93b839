#!/usr/bin/env bash
# shellcheck disable=SC2034
# Choosing a speech recogniser by accent, from a corpus with transcripts to the word error rate of each choice.
#
# Usage: run.sh --corpus PATH [options]
#
# A plain run redoes only what is out of date. Settings come from the recipe's conf/asr.conf, then from --config,
# then from the command line.
#
# Stages: 0 test speakers, 1 accent model, 2 adaptation, 3 identification, 4 decoding, 5 speaker adaptation, 6 results.
set -euo pipefail

# A recipe's run.sh gives its own folder, the script in local/ that lists its corpus, and its usual corpus if any.
recipe=$(cd "$1" && pwd) prepare=$2 usual_corpus=$3
shift 3

# Options
corpus=  # ABI-1, the Speech Accent Archive, or any corpus with accents and transcripts; an experiment remembers it
classes=  # the accents to keep, or all; by default, those usual for the corpus
test_corpus=()  # a corpus to test on, in place of some of the corpus's own speakers; give it once for each
exp=  # the experiment directory; by default, exp/ in the recipe
stage=  # redo this stage and all after it
stop_stage=6  # stop after this stage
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

default_config=asr.conf transcripts=true
# shellcheck source=utils/experiment.sh
. "$(dirname "$0")/../utils/experiment.sh"
open_experiment "$@"
start_experiment start-asr-experiment.py --test-speakers="$test_speakers" --adapt-speakers="$adapt_speakers" \
  --standard-accent="$standard_accent" --seconds="$seconds" --min-probability="$min_probability"

run_stage 0 "check the audio, and set the test speakers aside"
if [ "$stop_stage" -ge 1 ]; then
  echo "Stage 1: the accent model, from the other speakers (its own recipe, in $exp/accent)"
  forced=()
  [ "${stage:-2}" -gt 1 ] || forced=(--stage 0)
  "$(dirname "$0")/accent_stages.sh" "$recipe" prepare_csv.py "" --config "$accent_config" --corpus "$exp/data/train" \
    --exp "$exp/accent" --nj "$nj" --cmd "$cmd" --seed "$seed" --folds "$folds" --sample-rate "$sample_rate" \
    --kaldi-stages "$kaldi_stages" --whisper-folder "$whisper_folder" ${forced[@]+"${forced[@]}"} |
    sed -n 's/^\(Stage\|Balanced\)/  &/p'
fi
run_stage 2 "adapt the recogniser to each accent"
run_stage 3 "identify the test speakers' accents"
run_stage 4 "decode"
run_stage 5 "adapt to each speaker, and decode again"
run_stage 6 "word error rates"
summarise
