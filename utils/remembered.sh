# shellcheck shell=bash
# The options that an experiment remembers. Its file `options` has lines of a name and a value, with a tab between.
# A path is followed by the same path from the experiment, so that a copy of the two finds its own files.
# shellcheck disable=SC2154

# These say how to run, and not what.
is_passing() {
  [[ " exp stage stop_stage nj cmd device forget " == *" $1 "* ]]
}

# Whether this run's own options, or a configuration among them, take the place of a remembered one.
is_superseded() {
  local index
  for index in "${!option_names[@]}"; do
    case ${option_names[index]} in
      "$1") return 0 ;;
      config) ! grep -qE "^([^#]*[;[:space:]])?$1=" "${option_values[index]}" || return 0 ;;
      forget) [[ ${option_values[index]//-/_} != "$1" && (${option_values[index]} != all || $1 == corpus) ]] || return 0 ;;
    esac
  done
  return 1
}

remembered_lines() {
  if [ -f "$exp/options" ]; then
    tr -d '\r' <"$exp/options"
  elif [ -f "$exp/corpus.path" ]; then  # the first release remembered only this
    printf 'corpus\t%s\n' "$(paste -s "$exp/corpus.path")"
  fi
}

# Puts the remembered options before this run's own, and says which they are.
recall_options() {
  local name value relative names=() values=() shown=
  while IFS=$'\t' read -r name value relative; do
    [ "$name" = config ] || is_option "$name" || continue
    ! is_superseded "$name" || continue
    if [ -n "$relative" ] && [ -e "$exp/$relative" ] && [ ! "$exp/$relative" -ef "$value" ]; then
      value=$(cd -P "$(dirname "$exp/$relative")" && pwd)/$(basename "$relative")
    fi
    [ -z "$relative" ] || [ -e "$value" ] ||
      die "the experiment remembers --${name//_/-} $value, which does not exist: give it anew, or --forget ${name//_/-}"
    names+=("$name") values+=("$value")
    [ "$name" = corpus ] || shown+=" --${name//_/-} ${value:-\"\"}"
  done < <(remembered_lines)
  option_names=(${names[@]+"${names[@]}"} ${option_names[@]+"${option_names[@]}"})
  option_values=(${values[@]+"${values[@]}"} ${option_values[@]+"${option_values[@]}"})
  [ -z "$shown" ] || echo "Remembered:$shown (--forget all drops these)"
}
