# shellcheck shell=bash
# What any sequence of stages does with its experiment directory. The caller declares the options used here.
# shellcheck disable=SC2154,SC2034

# shellcheck source=utils/options.sh
. "$(dirname "${BASH_SOURCE[0]}")/options.sh"
# shellcheck source=utils/jobs.sh
. "$(dirname "${BASH_SOURCE[0]}")/jobs.sh"
# shellcheck source=utils/queue.sh
. "$(dirname "${BASH_SOURCE[0]}")/queue.sh"
# shellcheck source=utils/remembered.sh
. "$(dirname "${BASH_SOURCE[0]}")/remembered.sh"

# Reads the settings, finds the corpus, enters the environment, and locks the experiment.
open_experiment() {
  local name
  declare_options "$0"
  eval "$(plain_text "$recipe/cmd.sh")"
  [ ! -f "$recipe/conf/corpus.conf" ] || read_config "$recipe/conf/corpus.conf"
  read_config "$recipe/conf/${default_config:-default.conf}"
  split_options "$@"
  [ ${#arguments[@]} = 0 ] || die "'${arguments[0]}' is not an option; a corpus is given with --corpus (see --help)"
  chosen_exp=$(apply_options && absolute "${exp:-$recipe/exp}") || exit
  exp=$chosen_exp
  require_runnable "$exp"
  recall_options
  apply_options
  exp=$chosen_exp
  for name in ${forget[@]+"${forget[@]}"}; do
    [[ $name == all || $name == config ]] || is_option "${name//-/_}" || die "--forget takes all or an option's name, not '$name'"
  done
  require_numbers stop_stage nj ${stage:+stage}
  [ "${stage:-0}" -le "$stop_stage" ] && [ "${stage:-0}" -le 7 ] || die "--stage $stage is after the last stage to run"
  [ -n "${corpus:-}" ] || die "give the corpus with --corpus PATH (see --help)"
  for name in "${corpus[@]}"; do
    [ -e "$name" ] || die "the corpus $name does not exist"
    if [ "$name" -ef "$exp/data" ] || [ "$name" -ef "$exp/corpus" ] || [ "$name/../.." -ef "$exp/corpora" ]; then
      die "$name is this experiment's own, and would be overwritten: copy it elsewhere, or choose another --exp"
    fi
  done

  # Files are replaced here without asking, so it must not be a folder that holds anything else by those names.
  if ! grep -qs '"format_version"' "$exp/settings.json"; then
    for name in corpus corpora runs sounds data feats splits views shards inspection options grid.txt splits.txt fusion report model test encoders vectors accent models decode decisions hypotheses results.tsv report.html settings.json audio.json systems.txt corpus.path; do
      # A run that failed at once may have listed its corpora.
      [ ! -e "$exp/$name" ] || [ -e "$exp/$name/.written.json" ] || [ -e "$exp/$name/1/corpus/.written.json" ] ||
        die "$exp holds $name but is not an experiment, so it would be overwritten: choose another --exp"
    done
  fi

  # shellcheck source=/dev/null
  . "$recipe/path.sh"
  [ ! -f "$recipe/local/links.py" ] || export ISOGLOSS_LINKS=$recipe/local/links.py
  find_runner
  mkdir -p "$exp"
  lock_experiment
  [ ! -f "$exp/settings.json" ] || [ -f "$exp/log/outputs.json" ] || run_here start-experiment.py --take-over "$exp"
}

# The lock lasts while this script or any local job of it is alive, however they end. Those of a run that was just
# killed take a moment to go. Its Slurm jobs live on, and are cancelled here.
lock_experiment() {
  exec 9>>"$exp/.lock"
  "$ISOGLOSS_PYTHON" -c 'import fcntl, os, signal
signal.signal(signal.SIGALRM, lambda *_: os._exit(1))
signal.alarm(5)
fcntl.flock(9, fcntl.LOCK_EX)' || die "another run is using $exp: wait for it, or choose another --exp"
  export ISOGLOSS_SLURM_MARKER=$exp/log/slurm.name
  [ ! -f "$ISOGLOSS_SLURM_MARKER" ] || "$ISOGLOSS_PYTHON" "$ISOGLOSS_ROOT/utils/slurm.py" --cancel "$ISOGLOSS_SLURM_MARKER"
}

# list_corpus CORPUS DATA CLASSES is quick, and changes no file unless the corpus has changed, so every run does it.
list_corpus() {
  ISOGLOSS_AUDIO_ROOT=${audio_root:-${ISOGLOSS_AUDIO_ROOT:-$PWD}} OPENBLAS_NUM_THREADS=1 \
    "$ISOGLOSS_PYTHON" "$recipe/local/$prepare" --label="${label:-accent}" --classes="$3" \
    --transcripts="${transcripts:-false}" "$(absolute "$1")" "$2"
}

# Several are each listed in corpora/N/corpus, and then joined. A class that is asked for may be in only some.
list_corpora() {
  local path number=0 parts=()
  set -- "${corpus[@]}" # which a recipe may declare as a plain variable
  for path; do
    echo "Corpus: $path"
    parts+=(--part "$(absolute "$path")" "$exp/corpora/$((++number))/corpus")
    if [ $# = 1 ]; then
      list_corpus "$path" "$exp/corpus" "$classes"
      return
    fi
    list_corpus "$path" "$exp/corpora/$number/corpus" "${classes:+all}"
  done
  run_here combine-data.py --label="${label:-accent}" --classes="$classes" "${parts[@]}" "$exp/corpus"
}

# Lists the corpora, and then checks and stores the settings. Sets `test_dirs` to the test corpora's folders.
start_experiment() {
  local name item index words=()
  list_corpora
  test_dirs=()
  for index in "${!test_corpus[@]}"; do
    test_dirs+=("$exp/test/$((index + 1))")
    list_corpus "${test_corpus[index]}" "${test_dirs[index]}/corpus" all
    test_corpus[index]=$(absolute "${test_corpus[index]}")
  done
  whisper_folder=${whisper_folder:+$(absolute "$whisper_folder")}
  for name in $(declared_options | sed 's/=.*//'); do
    if [[ $name == corpus || $name == audio_root ]] || is_passing "$name"; then
      continue
    elif is_list "$name"; then
      words+=("$name+=")
      eval "for item in \${${name}[@]+\"\${${name}[@]}\"}; do words+=(\"$name+=\$item\"); done"
    else
      words+=("$name=${!name}")
    fi
  done
  for item in "${corpus[@]}"; do words+=("corpus_names+=$(absolute "$item")"); done
  for index in "${!option_names[@]}"; do
    is_passing "${option_names[index]}" || words+=("given:${option_names[index]}=${option_values[index]}")
  done
  run_here start-experiment.py --stage="${stage:--1}" --local="$([[ $cmd == *run.p[ly]* ]] && echo true || echo false)" \
    "$exp" "device=${device:-cpu}" "${words[@]}"
}

# step SCRIPT ARGUMENT... runs a script of the recipe or, for a stage in --kaldi-stages, its twin in steps/kaldi/.
step() {
  local script=$1 number=none
  case $script in
    steps/make_feats.sh) number=1 ;;
    steps/train_transforms.sh | steps/train_ubms.sh) number=2 ;;
    steps/train_embeddings.sh) number=3 ;;
    steps/score_systems.sh) number=4 ;;
  esac
  [[ $kaldi_stages != *$number* ]] || script=steps/kaldi/${script#steps/}
  "$recipe/$script" "${@:2}"
}

# stage NUMBER TITLE ends the stage before, and says whether this one is to run. After --stop-stage, the recipe ends.
stage() {
  end_stage
  [ "$1" -le "$stop_stage" ] || finish
  [ "$1" -ge "${stage:-0}" ] || return 1
  echo "Stage $1: $2"
  running_stage=$1 stage_started=$SECONDS
  open_queue "$exp" "$exp/log/stage$1"
}

end_stage() {
  [ -n "${running_stage:-}" ] || return 0
  run_jobs --earlier="$ISOGLOSS_QUEUE.done"
  if [ "$jobs_run" != 0 ]; then
    echo "  $jobs_run job(s) in $((SECONDS - stage_started)) s"
  elif [ -s "$ISOGLOSS_QUEUE.done" ]; then
    echo "  up to date"
  else
    echo "  no jobs"
  fi
  running_stage=
}

finish() {
  end_stage
  [ "$stop_stage" -lt 5 ] || run_here print-summary.py --stop-stage="$stop_stage" "$exp" || exit
  exit 0
}
