#!/usr/bin/env bash
# shellcheck disable=SC2034
# Tells speakers' accent, gender or any other label, from a corpus to cross-validated results, a report and a model.
#
# Usage: run.sh [--config FILE] [options]
#
# A plain run redoes only what is out of date. Settings come from the recipe's conf/corpus.conf and conf/default.conf,
# then from --config (such as conf/thesis.conf), then from the command line. An experiment remembers the last two.
#
# Stages: 0 corpus and folds, 1 features, 2 UBMs, 3 embeddings, 4 scoring, 5 fusion, 6 report, 7 model.
set -euo pipefail

# Options
corpus=()  # the recipe's corpus, a labels.csv or a Kaldi data directory; give it once for each
label=accent  # what to tell apart: accent, gender, or any other column of a sheet
classes=  # the classes to keep, such as "hindi russian", or all; by default, those usual for the corpus
prepare=prepare_csv.py  # the script in local/ that lists the corpus
audio_root=  # where relative paths in a wav.scp start
test_corpus=()  # a further corpus to test the final model on; give it once for each
test_each_fold=  # also score the test corpora with each fold's systems; by default, only for gender
exp=  # the experiment directory; by default, exp/ in the recipe
stage=  # redo this stage and all after it
stop_stage=7  # stop after this stage
forget=()  # a remembered option to drop, or all for all but the corpus; give it once for each
nj=0  # jobs at once; 0 is one a core
cmd=run.py  # how to run jobs; cmd.sh sets it
seed=0  # for the folds and all else that is random
kaldi_stages=  # the stages to run with Kaldi's binaries, such as 1,2,3,4
whisper_folder=  # a folder of Whisper weights to use in place of a download
device=cpu  # or cuda, for the UBM, statistics, T, i-vectors and Whisper
vectors=  # an scp file of your own i-vectors or x-vectors, to enter at stage 4
systems=()  # a system to run in place of those configured; give it once for each
members=  # the systems whose mean score is the answer, each with any :WEIGHT[:SECONDS], in place of the GA's choice
protocols=full  # how to train and test, such as "full other-words 10s"
folds=  # folds to deal the speakers into, if the corpus has none; by default 3, or 5 for gender
sample_rate=16000  # the rate to work at, unless some recording's is lower
speech_detector=trained  # or sohn, the thesis's, which lets music and tones pass
clip_seconds=0  # use only this much from the start of each utterance; 0 is all
copies=  # varied copies of each training utterance; by default none, or 10 for gender
balanced=true  # flat priors, and balanced accuracy as the GA's fitness
fusion_rule=vote  # vote, score to sum the systems' scores, or logistic to weight them by regression
ga_population=0  # 0 is the thesis's, for the number of systems
ga_generations=0  # 0 is the thesis's, for the number of systems
ga_resamples=0  # weight systems by how often this many GA runs on redrawn speakers choose them
fuse_by_projection=false  # also fuse each projection's systems alone
two_level_fusion=false  # choose within each projection, and let the selections vote together
any_text=false  # choose the members on other-words as well as full, and others for the text that training heard
published=  # published figures to print beside the results: thesis, stanford, or a table of your own
align=false  # align the corpus's English transcripts, so that the report can rank words and sounds; it needs [asr]
credit=  # a Markdown file of the corpora's credits and licences, for the model's card
keep_extractors=true  # write the folds' final.ie, which are large
keep_encoder=true  # put a pretrained encoder's weights in the model; without, it downloads them
keep_supervectors=false  # write each split's supervector.scp, which are larger still
centroids=16  # for gender with no systems given: the thesis's codebook sizes, such as "2 4 8"; "" leaves them out
components=4  # the sizes of its pitch GMMs, such as "4 8"
train_speakers=100  # the most speakers of each gender that its classifiers train on
whisper=  # layers of Whisper to join the gender networks, such as "whisper-base-1 whisper-base-2"
# End of options

recipe=$(cd "$(dirname "$0")" && pwd)
[ -f "$recipe/path.sh" ] || recipe=${recipe%/steps}
if [ ! -d "$recipe/steps" ] && ! isogloss upgrade "$recipe" 2>/dev/null; then
  echo "run.sh: error: the isogloss that made this recipe has moved. Install it, and run: isogloss upgrade $recipe" >&2
  exit 1
fi
# shellcheck source=utils/experiment.sh
. "$recipe/utils/experiment.sh"
# shellcheck source=utils/systems.sh
. "$recipe/utils/systems.sh"
open_experiment "$@"
settle_options
start_experiment

# The method. A split is a folder with the data directories train and test, and it gets all that is learnt from train.
# Stages 2 to 4 run these on every split, and stage 7 on all the speakers. A step queues jobs, and run_jobs runs those
# that are out of date. $grid lists the systems' shared work, so that one job serves all UBM sizes of a front end, say.
train_ubms() {
  for split; do
    step steps/train_transforms.sh --seed "$seed" "$grid" "$split/train" "$split" "$split"/test*
  done
  run_jobs
  for split; do
    step steps/train_ubms.sh --seed "$seed" "$grid" "$split/train" "$split"
  done
}

train_embeddings() {
  for split; do
    step steps/train_embeddings.sh --seed "$seed" --keep "$keep" --supervectors "$keep_supervectors" \
      "$grid" "$split/train" "$split" "$split"/test*
  done
}

score_systems() {
  for split; do
    step steps/score_systems.sh --seed "$seed" --balanced "$balanced" --train-speakers "$train_speakers" \
      "${stored[@]}" "$grid" "$split/train" "$split" "$split"/test*
  done
}

if ! is_true "$has_audio"; then
  if stage 0 "check the vectors, and deal speakers into folds"; then
    job data -- prepare-vector-data.py --folds="$folds" --seed="$seed" "$vectors" "$exp" ${test_dirs[@]+"${test_dirs[@]}"}
    run_jobs
  fi
elif stage 0 "check the audio, and deal speakers into folds"; then
  rates=(--sample-rate="$sample_rate")
  for dir in "$exp" ${test_dirs[@]+"${test_dirs[@]}"}; do
    step steps/inspect_audio.sh --speech-detector "$speech_detector" "$dir/corpus" "$dir/inspection"
  done
  run_jobs
  for dir in ${test_dirs[@]+"${test_dirs[@]}"}; do
    job "${dir#"$exp"}/data" -- prepare-test-data.py "$exp"/{corpus,inspection} "$dir"/{corpus,inspection,data}
    ! is_true "$test_each_fold" || rates+=(--also "$dir/corpus" "$dir/inspection")
  done
  job data -- prepare-data.py --folds="$folds" --seed="$seed" "${rates[@]}" "$exp"/{corpus,inspection,data}
  run_jobs
fi

rate=$(<"$exp/data/sample_rate") grid=$exp/grid.txt keep=none
! is_true "$keep_extractors" || keep=needed
hearing=(--sample-rate="$rate" --band="$(<"$exp/data/band")" --clip-seconds="$clip_seconds"
  --speech-detector="$speech_detector" --encoders="$exp/encoders")
stored=(--stored-supervectors="$keep_supervectors" --vectors="$vectors")
# Members that were chosen for any speech give way only on a text that the corpus shows to be shared.
[ -z "$members" ] || [[ -f $exp/data/one_text && $protocols == *other-words* ]] || any_text=false
run_here make-grid.py --sample-rate="$rate" "$exp" "${systems[@]}"

if stage 1 "features and voice activity"; then
  excerpts=(--protocols="$protocols" --copies="$copies" --seed="$seed") scored=()
  step steps/fetch_encoders.sh --folder "$whisper_folder" "$grid" "$exp/encoders"
  run_jobs
  ! is_true "$has_audio" || step steps/make_feats.sh "${hearing[@]}" "${excerpts[@]}" "$grid" "$exp/data" "$exp"
  for index in "${!test_dirs[@]}"; do
    is_true "$test_each_fold" || break
    step steps/make_feats.sh "${hearing[@]}" "$grid" "${test_dirs[index]}/data" "${test_dirs[index]}"
    scored+=(--test-corpus="${test_corpus[index]}")
  done
  run_jobs
  # Members are chosen on inner splits, which never see the fold that they are then tested on.
  [ -z "$members" ] || is_true "$any_text" || scored+=(--inner=false)
  job splits -- make-splits.py "${excerpts[@]}" ${scored[@]+"${scored[@]}"} "$exp/corpus" "$exp/data" "$exp"
  run_jobs
fi

splits=()
while IFS= read -r split; do splits+=("$exp/$split"); done <"$exp/splits.txt"

if stage 2 "frame transforms and UBMs"; then
  train_ubms "${splits[@]}"
fi

if stage 3 "i-vectors and other embeddings"; then
  train_embeddings "${splits[@]}"
fi

if stage 4 "projection and scoring"; then
  score_systems "${splits[@]}"
fi

if stage 5 "fusion"; then
  step steps/fuse_systems.sh --rule "$fusion_rule" --balanced "$balanced" --members "$members" --seed "$seed" \
    --population "$ga_population" --generations "$ga_generations" --resamples "$ga_resamples" \
    --by-projection "$fuse_by_projection" --two-level "$two_level_fusion" --any-text "$any_text" \
    "$exp/systems.txt" "$exp/fusion"
fi

if stage 6 "report"; then
  if is_true "$has_audio" && { is_true "$align" || [ -s "$exp/data/utt2words" ] || [ -s "$exp/data/utt2phones" ]; }; then
    while read -r fold; do
      job --on-device true "sounds/$fold" -- weigh-sounds.py --align="$align" "${hearing[@]}" "$exp" "$fold"
    done < <(sed -n 's/^full fold-/fold-/p' "$exp/fusion/choices.txt")
  fi
  job --round 2 report -- write-report.py "$exp"
fi

if stage 7 "the model, trained on all speakers"; then
  all=$exp/splits/all grid=$exp/splits/all/grid.txt keep=all row=fusion named=()
  run_here make-grid.py --sample-rate="$rate" --selection="$exp/fusion/full/all.json" "$all"
  train_ubms "$all"
  run_jobs
  train_embeddings "$all"
  run_jobs
  score_systems "$all"
  run_jobs
  job --on-device true model -- export-model.py --label="$label" --bandwidth="$(<"$exp/data/bandwidth")" \
    --keep-encoder="$keep_encoder" "${hearing[@]}" "${stored[@]}" "$all/train" "$all" "$exp/fusion" "$exp/model"
  ! is_true "$test_each_fold" || row=final-model
  for index in "${!test_dirs[@]}"; do
    dir=${test_dirs[index]} named+=(--test-corpus="${test_corpus[index]}")
    job --round 2 --on-device true "${dir#"$exp"}" -- test-model.py --row="$row" --vectors="$vectors" "${named[@]}" \
      "$exp/model" "$dir/corpus" "$dir/data" "$dir"
  done
  job --round 3 card -- write-model-card.py --credit="${credit:+$(absolute "$credit")}" --tests=${#test_dirs[@]} "$exp"
  [ ${#test_dirs[@]} = 0 ] ||
    job --round 3 --in "$exp/log/stage6/report/job.log" report -- write-report.py --tests=${#test_dirs[@]} "$exp"
fi

finish
