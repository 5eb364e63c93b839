# shellcheck shell=bash
# What any sequence of stages does with its experiment directory. The caller declares the options used here.
# shellcheck disable=SC2154,SC2034

# shellcheck source=utils/options.sh
. "$(dirname "${BASH_SOURCE[0]}")/options.sh"
# shellcheck source=utils/jobs.sh
. "$(dirname "${BASH_SOURCE[0]}")/jobs.sh"

# Reads the settings, finds the corpus, enters the environment, and locks the experiment.
open_experiment() {
  options_script=$0
  eval "$(plain_text "$recipe/cmd.sh")"
  read_config "$recipe/conf/${default_config:-default.conf}"
  parse_options "$0" "$@"
  [ ${#arguments[@]} = 0 ] || die "'${arguments[0]}' is not an option; a corpus is given with --corpus (see --help)"
  require_numbers stop_stage nj ${stage:+stage}
  [ "${stage:-0}" -le "$stop_stage" ] && [ "${stage:-0}" -le 7 ] || die "--stage $stage is after the last stage to run"

  exp=$(absolute "${exp:-$recipe/exp}")
  [[ $exp != *JOB* && $exp != *$'\n'* ]] || die "$exp has JOB or a line break in it, which job runners would replace: choose another --exp"
  chosen_corpus=${corpus:+$(absolute "$corpus")}
  [ -n "$corpus" ] || [ ! -f "$exp/corpus.path" ] || corpus=$(remembered_corpus)
  corpus=${corpus:-$usual_corpus}
  [ -n "$corpus" ] || die "give the corpus with --corpus PATH (see --help)"
  [ -e "$corpus" ] || die "the corpus $corpus does not exist"

  # Files are replaced here without asking, so it must not be a folder that holds anything else by those names.
  if ! grep -qs '"format_version"' "$exp/settings.json"; then
    for name in corpus data feats splits views shards fusion report model test encoders vectors accent models decode decisions hypotheses results.tsv report.html settings.json audio.json systems.txt corpus.path; do
      # A run that failed at once may have listed its corpora.
      [ ! -e "$exp/$name" ] || [ -e "$exp/$name/.written.json" ] || [ -e "$exp/$name/1/corpus/.written.json" ] ||
        die "$exp holds $name but is not an experiment, so it would be overwritten: choose another --exp"
    done
  fi
  if [ "$corpus" -ef "$exp/data" ] || [ "$corpus" -ef "$exp/corpus" ]; then
    die "$corpus is this experiment's own, and would be overwritten: copy it elsewhere, or choose another --exp"
  fi

  # shellcheck source=/dev/null
  . "$recipe/path.sh"
  find_runner
  mkdir -p "$exp"
  lock_experiment
  [ ! -f "$exp/settings.json" ] || [ -f "$exp/log/outputs.json" ] || run_here take-over-experiment.py "$exp"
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

# corpus.path names the corpus in full, and then from the experiment. If the two were copied together, the copy is meant.
remembered_corpus() {
  local whole relative
  { IFS= read -r whole && IFS= read -r relative; } <"$exp/corpus.path" || true
  if [ -n "${relative:-}" ] && [ -e "$exp/$relative" ] && [ ! "$exp/$relative" -ef "$whole" ]; then
    whole=$(cd -P "$(dirname "$exp/$relative")" && pwd)/$(basename "$relative")
  fi
  printf %s "$whole"
}

remember_corpus() {
  [ -n "$chosen_corpus" ] || return 0
  "$ISOGLOSS_PYTHON" -c 'import os, sys
print(sys.argv[1], os.path.relpath(os.path.abspath(sys.argv[1]), os.path.realpath(sys.argv[2])), sep="\n")' \
    "$chosen_corpus" "$exp" >"$exp/.corpus.path.partial"
  if cmp -s "$exp/.corpus.path.partial" "$exp/corpus.path"; then rm "$exp/.corpus.path.partial"; else mv "$exp/.corpus.path.partial" "$exp/corpus.path"; fi
}

# Listing is quick and changes no file unless the corpus has changed, so every run does it.
list_corpus() {
  OPENBLAS_NUM_THREADS=1 "$ISOGLOSS_PYTHON" "$recipe/local/$prepare" --by-gender="${by_gender:-false}" --classes="$3" \
    --transcripts="${transcripts:-false}" "$(absolute "$1")" "$2"
}

# start_experiment PROGRAM WORD... lists the corpora, and hands the settings over.
start_experiment() {
  local number tests=()
  echo "Corpus: $corpus"
  list_corpus "$corpus" "$exp/corpus" "${classes:-}"
  for ((number = 1; number <= ${#test_corpus[@]}; number++)); do
    list_corpus "${test_corpus[number - 1]}" "$exp/test/$number/corpus" all
    tests+=("--test-corpus=$(absolute "${test_corpus[number - 1]}")")
  done
  run_here "$1" ${tests[@]+"${tests[@]}"} --stage="${stage:--1}" --seed="$seed" --folds="$folds" \
    --kaldi-stages="$kaldi_stages" --whisper-folder="${whisper_folder:+$(absolute "$whisper_folder")}" \
    --sample-rate="$sample_rate" --speech-detector="${speech_detector:-trained}" "$exp" "${@:2}"
  remember_corpus
}

summarise() {
  [ "$stop_stage" -lt 5 ] || run_here print-summary.py --stop-stage="$stop_stage" "$exp"
}

# run_stage NUMBER TITLE runs the stage's out-of-date jobs, a wave at a time.
run_stage() {
  [ "$1" -ge "${stage:-0}" ] && [ "$1" -le "$stop_stage" ] || return 0
  local wave count gpus total=0 started=$SECONDS answer pending=$exp/log/pending
  echo "Stage $1: $2"
  while true; do
    answer=$(run_here queue-jobs.py --after="${wave:-0}" "$exp" "$1")
    read -r wave count gpus <<<"$answer"
    [ "$count" != 0 ] || break
    find_runner
    [ "$gpus" = 0 ] || runner+=(--gpu "$gpus")
    # Kaldi's cluster runners look for path.sh and conf/ in the current folder. Jobs go back to the caller's.
    pushd "$recipe" >/dev/null || exit
    ISOGLOSS_RECIPE_PID=$$ ISOGLOSS_PROGRESS_LABEL="  stage $1" OPENBLAS_NUM_THREADS=1 \
      "${runner[@]}" "JOB=1:$count" "$pending/job.JOB.log" bash "$(shell_word "$pending")/job.JOB.sh"
    popd >/dev/null || exit
    sed -n 's/^[a-z-]*\.py: warning: /  warning: /p' "$pending"/job.*.log >&2
    sed -n 's/^[a-z-]*\.py: \(Kaldi has no counterpart\)/  \1/p' "$pending"/job.*.log | sort -u >&2
    rm -r "$pending"
    total=$((total + count))
  done
  if [ $total = 0 ]; then echo "  up to date"; else echo "  $total job(s) in $((SECONDS - started)) s"; fi
}
