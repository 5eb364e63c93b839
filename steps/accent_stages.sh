#!/usr/bin/env bash
# shellcheck disable=SC2034
# Accent identification, from a corpus to cross-validated results, a report and a model.
#
# Usage: run.sh [--config FILE] [options]
#
# A plain run redoes only what is out of date. Settings come from the recipe's conf/default.conf, then from
# --config (such as conf/thesis.conf), then from the command line.
#
# Stages: 0 corpus and folds, 1 features, 2 UBMs, 3 embeddings, 4 scoring, 5 fusion, 6 report, 7 model.
set -euo pipefail

# A recipe's run.sh gives its own folder, the script in local/ that lists its corpus, and its usual corpus if any.
recipe=$(cd "$1" && pwd) prepare=$2 usual_corpus=$3
shift 3

# Options
corpus=  # the recipe's corpus, a labels.csv or a Kaldi data directory; an experiment remembers it
classes=  # the classes to keep, such as "hindi russian", or all; by default, those usual for the corpus
test_corpus=()  # a further corpus to test the final model on; give it once for each
exp=  # the experiment directory; by default, exp/ in the recipe
stage=  # redo this stage and all after it
stop_stage=7  # stop after this stage
nj=0  # jobs at once; 0 is one a core
cmd=run.py  # how to run jobs; cmd.sh sets it
seed=0  # for the folds and all else that is random
kaldi_stages=  # the stages to run with Kaldi's binaries, such as 1,2,3,4
whisper_folder=  # a folder of Whisper weights to use in place of a download
device=cpu  # or cuda, for the UBM, statistics, T, i-vectors and Whisper
vectors=  # an scp file of your own i-vectors or x-vectors, to enter at stage 4
systems=()  # a system to run in place of those configured; give it once for each
protocols=full  # how to train and test, such as "full other-words 10s"
folds=3  # folds to deal the speakers into, if the corpus has none
sample_rate=16000  # the rate to work at, unless some recording's is lower
speech_detector=trained  # or sohn, the thesis's, which lets music and tones pass
balanced=true  # flat priors, and balanced accuracy as the GA's fitness
fusion_rule=vote  # vote, or score to sum the systems' scores
ga_population=0  # 0 is the thesis's, for the number of systems
ga_generations=0  # 0 is the thesis's, for the number of systems
ga_resamples=0  # weight systems by how often this many GA runs on redrawn speakers choose them
fuse_by_projection=false  # also fuse each projection's systems alone
two_level_fusion=false  # choose within each projection, and let the selections vote together
any_text=false  # choose the members on the votes of other-words as well as full
published=  # published figures to print beside the results: thesis, stanford, or a table of your own
keep_extractors=true  # write the folds' final.ie, which are large
# End of options

# shellcheck source=utils/experiment.sh
. "$(dirname "$0")/../utils/experiment.sh"
open_experiment "$@"
if [ -n "$vectors" ]; then
  require_files "$vectors"
  vectors=$(absolute "$vectors")
  # Unless systems are given for them, the vectors take the place of all that the configuration would compute.
  [[ " ${systems[*]}" == *" vectors/"* ]] || systems=(vectors/lnorm/{lda/ldc,rlda/ldc,ridge}) protocols=full
fi
case $published in
  "") [ ! -f "$recipe/conf/published.tsv" ] || published=$recipe/conf/published.tsv ;;
  thesis | stanford) published=$ISOGLOSS_ROOT/steps/conf/published/$published.tsv ;;
  *) require_files "$published" && published=$(absolute "$published") ;;
esac
start_experiment start-experiment.py --protocols="$protocols" --balanced="$balanced" --published="$published" \
  --rule="$fusion_rule" --population="$ga_population" --generations="$ga_generations" --resamples="$ga_resamples" \
  --by-projection="$fuse_by_projection" --two-level="$two_level_fusion" --keep-extractors="$keep_extractors" \
  --local="$([[ $cmd == *run.p[ly]* ]] && echo true || echo false)" \
  --device="$device" --vectors="$vectors" --any-text="$any_text" ${systems[@]+"${systems[@]}"}

run_stage 0 "check the audio, and deal speakers into folds"
run_stage 1 "features and voice activity"
run_stage 2 "frame transforms and UBMs"
run_stage 3 "i-vectors and supervectors"
run_stage 4 "projection and scoring"
run_stage 5 "fusion"
run_stage 6 "report"
run_stage 7 "the model, trained on all speakers"
summarise
