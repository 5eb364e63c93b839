# shellcheck shell=bash
# The options of run.sh that stand for systems, or whose defaults depend on the label.
# shellcheck disable=SC2154,SC2034

# The networks, with any layers of Whisper, become the model. The thesis's three classifiers are measured beside them.
use_gender_systems() {
  local layer size count sizes counts layers
  read -r -a sizes <<<"${centroids//,/ }"
  read -r -a counts <<<"${components//,/ }"
  read -r -a layers <<<"${whisper//,/ }"
  systems=(networks)
  for layer in ${layers[@]+"${layers[@]}"}; do
    systems+=("$layer/pool/standardise/logistic-0.01")
  done
  members=${members:-${systems[*]}}
  for size in ${sizes[@]+"${sizes[@]}"}; do
    systems+=("codebook-$size")
    for count in ${counts[@]+"${counts[@]}"}; do
      systems+=("codebook-$size/pitch-$count"{,/loop-back})
    done
  done
}

settle_options() {
  local name
  [ -z "${credit:-}" ] || require_files "$credit"
  if [ -n "$vectors" ]; then
    require_files "$vectors"
    vectors=$(absolute "$vectors")
    # Unless systems are given for them, the vectors take the place of all that the configuration would compute.
    [[ " ${systems[*]-}" == *" vectors/"* ]] || systems=(vectors/lnorm/{lda/ldc,rlda/ldc,ridge}) protocols=full
  fi
  has_audio=false transcripts=${align:-false}
  for name in ${systems[@]+"${systems[@]}"}; do
    [[ $name == vectors/* && -n $vectors ]] || has_audio=true
  done
  [ -n "$vectors" ] || has_audio=true
  if ! is_true $has_audio; then
    export ISOGLOSS_WITHOUT_AUDIO=1
    copies=0 test_each_fold=false
    [[ " ${option_names[*]-} " == *" protocols "* || $protocols == *leave-one* ]] || protocols=full
  fi
  # A configuration's members go with its systems, so they lapse when other systems take the place of those.
  if [[ " ${option_names[*]-} " != *" members "* ]]; then
    for name in $members; do
      [[ " ${systems[*]-} " == *" ${name%%:*} "* ]] || members=
    done
  fi
  if [ "$label" = gender ] && [ ${#systems[@]} = 0 ]; then
    use_gender_systems
    copies=${copies:-10} test_each_fold=${test_each_fold:-true}
  fi
  [ "$label" != gender ] || folds=${folds:-5}
  folds=${folds:-3} copies=${copies:-0} test_each_fold=${test_each_fold:-false}
  case $published in
    "") [ ! -f "$recipe/conf/published.tsv" ] || published=$recipe/conf/published.tsv ;;
    thesis | stanford) published=$ISOGLOSS_ROOT/steps/conf/published/$published.tsv ;;
    *) require_files "$published" && published=$(absolute "$published") ;;
  esac
}
