#!/usr/bin/env bash
# shellcheck disable=SC2034
# Gender identification, from a corpus to cross-validated results, a report and a model.
#
# Usage: run.sh [--config FILE] [options]
#
# A plain run redoes only what is out of date. Settings come from the recipe's conf/default.conf, then from
# --config, then from the command line.
#
# Stages: 0 corpus and folds, 1 features, 2 codebooks, 3 pitch models and networks, 4 scoring, 5 loop-back, 6 report, 7 model.
set -euo pipefail

# A recipe's run.sh gives its own folder, the script in local/ that lists its corpus, and its usual corpus if any.
recipe=$(cd "$1" && pwd) prepare=$2 usual_corpus=$3
shift 3

# Options
corpus=  # the recipe's corpus, a labels.csv or a Kaldi data directory; an experiment remembers it
test_corpus=()  # a further corpus to test on; give it once for each
exp=  # the experiment directory; by default, exp/ in the recipe
stage=  # redo this stage and all after it
stop_stage=7  # stop after this stage
nj=0  # jobs at once; 0 is one a core
cmd=run.py  # how to run jobs; cmd.sh sets it
seed=0  # for the folds and all else that is random
folds=5  # folds to deal the speakers into, if the corpus has none
sample_rate=16000  # the rate of the thesis's features, unless some recording's is lower
kaldi_stages=  # the stages to run with Kaldi's binaries, such as 1,2,3,4
whisper_folder=  # a folder of Whisper weights to use in place of a download
speech_detector=trained  # or sohn, for the default classifier; the thesis's always have Sohn's
clip_seconds=0  # use only this much from the start of each utterance; 0 is all
centroids=16  # the thesis's codebook sizes, such as "2 4 8"; "" leaves its classifiers out
components=4  # the sizes of its pitch GMMs, such as "4 8"
train_speakers=100  # the most speakers of each gender that its classifiers train on
copies=10  # varied copies of each training utterance, for the default classifier
whisper=  # layers of Whisper for a classifier that joins the default, such as "whisper-base-1 whisper-base-2"
# End of options

by_gender=true
# shellcheck source=utils/experiment.sh
. "$(dirname "$0")/../utils/experiment.sh"
open_experiment "$@"
start_experiment start-gender-experiment.py --centroids="$centroids" --components="$components" \
  --train-speakers="$train_speakers" --copies="$copies" --clip-seconds="$clip_seconds" --whisper="$whisper"
[[ $kaldi_stages != *[234]* ]] || echo "Kaldi has no counterpart of stages 2 to 4 for gender: isogloss fills in" >&2

run_stage 0 "check the audio, and deal speakers into folds"
run_stage 1 "MFCC, pitch and envelopes"
run_stage 2 "codebooks"
run_stage 3 "pitch models and networks"
run_stage 4 "scoring"
run_stage 5 "loop-back and results"
run_stage 6 "report"
run_stage 7 "the model, trained on all speakers"
summarise
