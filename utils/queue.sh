# shellcheck shell=bash
# Queueing commands as jobs, and running those that are out of date through $cmd. The caller sets cmd and nj.
# shellcheck disable=SC2154

# job [--in FILE]... [--out FILE]... [--round N] [--on-device true] NAME -- COMMAND...
# NAME is its folder among the logs. isogloss's programs report the files that they use; for others, name them.
# A job starts once those of earlier rounds have ended.
job() {
  [ -n "${ISOGLOSS_QUEUE:-}" ] || die "job works only within a stage of a recipe, or after queue_in DIR"
  printf '%s\0' $# "$@" >>"$ISOGLOSS_QUEUE"
}

# open_queue ROOT LOGS starts a queue whose records are in ROOT/log. Steps that are called from here share it.
open_queue() {
  export ISOGLOSS_QUEUE_ROOT=$1 ISOGLOSS_QUEUE=$1/log/queue
  queue_logs=$2 jobs_run=0
  mkdir -p "$queue_logs"
  trap 'rm -f "$ISOGLOSS_QUEUE" "$ISOGLOSS_QUEUE.done"' EXIT
  : >"$ISOGLOSS_QUEUE"
  : >"$ISOGLOSS_QUEUE.done"
}

# queue_in DIR is for a step. In a recipe it joins the stage's queue, and alone it has its own, with logs in DIR/log.
# `prefix` then starts its jobs' names.
# shellcheck disable=SC2034
queue_in() {
  local folder
  folder=$(absolute "$1")
  if [ -z "${ISOGLOSS_QUEUE:-}" ]; then
    require_runnable "$folder"
    open_queue "$folder" "$folder/log/$(basename "$0" .sh)"
  fi
  prefix=${folder#"$ISOGLOSS_QUEUE_ROOT"}
}

# A step ends with this. A recipe runs the jobs of all its splits together, so there it leaves them queued.
end_step() {
  [ -z "${queue_logs:-}" ] || run_jobs
}

# Runs the queued jobs that are out of date, a round at a time, and waits for them. It may be called where `set -e`
# does not hold, so it checks each command itself.
# shellcheck disable=SC2120
run_jobs() {
  [ -s "$ISOGLOSS_QUEUE" ] || [ $# != 0 ] || return 0
  local round=0 count gpus wave answer pending
  while true; do
    answer=$(run_here queue-jobs.py --after="$round" --device="${device:-cpu}" "$@" \
      "$ISOGLOSS_QUEUE" "$ISOGLOSS_QUEUE_ROOT" "$queue_logs") || exit
    read -r round count gpus wave <<<"$answer"
    [ "$count" != 0 ] || break
    pending=$ISOGLOSS_QUEUE_ROOT/log/pending/$wave
    find_runner
    [ "$gpus" = 0 ] || runner+=(--gpu "$gpus")
    # Kaldi's cluster runners look for path.sh and conf/ in the current folder. Jobs go back to the caller's.
    pushd "${recipe:-.}" >/dev/null || exit
    ISOGLOSS_RECIPE_PID=$$ ISOGLOSS_PROGRESS_LABEL="  ${running_stage:+stage $running_stage}" OPENBLAS_NUM_THREADS=1 \
      "${runner[@]}" "JOB=1:$count" "$pending/job.JOB.log" bash "$(shell_word "$pending")/job.JOB.sh" || exit
    popd >/dev/null || exit
    sed -n 's/^[a-z-]*\.py: warning: /  warning: /p' "$pending"/job.*.log >&2
    sed -n 's/^[a-z-]*\.py: \(Kaldi has no counterpart\)/  \1/p' "$pending"/job.*.log | sort -u >&2
    rm -r "${pending%/*}"
    jobs_run=$((jobs_run + count))
  done
  cat "$ISOGLOSS_QUEUE" >>"$ISOGLOSS_QUEUE.done" && : >"$ISOGLOSS_QUEUE" || exit
}

# Sets `tests` to a program's options for those of the given folders that are data directories.
# shellcheck disable=SC2034
use_tests() {
  local folder
  tests=()
  for folder; do
    [ ! -f "$folder/utt2spk" ] || tests+=("--test=$folder")
  done
}

# Reads the next line of a grid, as make-grid.py writes it, into `kind`, `round` and `chains`.
# shellcheck disable=SC2034
read_grid_line() {
  read -r -a chains || return
  kind=${chains[0]} round=${chains[1]} chains=("${chains[@]:2}")
}
