# shellcheck shell=bash
# Running programs through $cmd, which joins its words and hands them to a shell. The caller sets cmd and nj.
# shellcheck disable=SC2154

absolute() {
  case $1 in /*) printf %s "$1" ;; *) printf %s "$PWD/$1" ;; esac
}

require_runnable() {
  [[ $1 != *JOB* && $1 != *$'\n'* ]] || die "$1 has JOB or a line break in it, which job runners would replace: choose another directory"
}

# A word that reaches the program unchanged. It has no spaces, so no runner quotes it again.
shell_word() {
  local word=${1//\\/\\\\}
  word=${word//\'/\\x27}
  word=${word//$'\t'/\\t}
  printf "\$'%s'" "${word// /\\x20}"
}

# Sets `runner` to the words of $cmd. A relative path is the caller's, or else the recipe's.
find_runner() {
  local found
  read -r -a runner <<<"$cmd"
  case ${runner[0]:=run.py} in
    run.py | utils/run.py | slurm.py | utils/slurm.py)
      runner=("$ISOGLOSS_PYTHON" "$ISOGLOSS_ROOT/utils/${runner[0]#utils/}" "${runner[@]:1}")
      ;;
    *)
      found=$(command -v "${runner[0]}" || command -v "${recipe:-.}/${runner[0]}") ||
        die "--cmd names ${runner[0]}, which is not on the PATH"
      runner[0]=$(absolute "$found")
      ;;
  esac
  [ "$nj" = 0 ] || runner+=(--max-jobs-run "$nj")
}

# dispatch [OPTION VALUE]... [JOB=1:N] LOG WORD...
dispatch() {
  find_runner
  OPENBLAS_NUM_THREADS=1 "${runner[@]}" "$@"
}

# run_logged LOG PROGRAM ARGUMENT... runs one of bin/ as a job.
run_logged() {
  local log=$1 words=() word
  for word in "$ISOGLOSS_PYTHON" "$ISOGLOSS_ROOT/bin/$2" "${@:3}"; do
    words+=("$(shell_word "$word")")
  done
  dispatch "$log" "${words[@]}"
}

# Runs one of bin/ here and now, for work too small to be a job.
run_here() {
  OPENBLAS_NUM_THREADS=1 "$ISOGLOSS_PYTHON" "$ISOGLOSS_ROOT/bin/$1" "${@:2}"
}

require_files() {
  local file
  for file; do
    [ -s "$file" ] || die "$file is missing or empty"
  done
}

# Sets `feats` and `vad` to the words that name a data directory's frames. Without a vad.scp, every frame counts.
# shellcheck disable=SC2034
use_frames_of() {
  require_files "$1/feats.scp"
  feats=scp:$1/feats.scp vad=--vad=
  [ ! -f "$1/vad.scp" ] || vad=--vad=scp:$1/vad.scp
}
