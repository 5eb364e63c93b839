# shellcheck shell=bash
# Options for shell scripts. A script declares each as a line `name=default  # meaning` between the lines
# "# Options" and "# End of options"; its help is made from those lines and from its opening comment.

die() {
  echo "$(basename "$0"): error: $*" >&2
  exit 1
}

# nearby RELATIVE WHOLE [FILE] prints the path that is relative to the recipe, if it is there and holds FILE.
nearby() {
  local found
  if [ -e "${recipe:-.}/$1" ] && found=$(cd -P "$(dirname "${recipe:-.}/$1")" && pwd)/${1##*/}; then
    [[ $found != *. ]] || [ ! -d "$found" ] || found=$(cd -P "$found" && pwd)
    [[ ${3:-$found/} != "$found"/* ]] || set -- "$1" "$found"
  fi
  printf %s "$2"
}

declare_options() {
  options_script=$1
  options_declared=$(sed -n '/^# Options$/,/^# End of options$/{/^[a-z_]*=/p;}' "$1")
}

declared_options() {
  printf '%s\n' "$options_declared"
}

is_option() {
  [[ $'\n'$options_declared == *$'\n'"$1"=* ]]
}

print_help() {
  local line name
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$options_script" | grep -v '^shellcheck '
  [ ! -f "${recipe:-}/conf/corpus.conf" ] || sed -n '1s/.*//p; 2,$s/^# //p' "$recipe/conf/corpus.conf"
  printf '\nOptions:\n'
  declared_options | while IFS= read -r line; do
    name=${line%%=*}
    printf '  %-24s %s%s\n' "--${name//_/-}" "${line#*# }" "${!name:+$([[ $line == *"=("* ]] || echo " (default: ${!name})")}"
  done
}

is_list() {
  [[ $'\n'$options_declared == *$'\n'"$1=("* ]]
}

# A text file with Unix line ends and no byte-order mark, however it was saved.
plain_text() {
  [ "$(LC_ALL=C tr -dc '\0' <"$1" | wc -c)" -eq 0 ] || die "$1 holds NUL bytes, as UTF-16 does: save it as UTF-8 text"
  LC_ALL=C sed $'1s/^\xef\xbb\xbf//; s/\r$//' "$1" | LC_ALL=C tr '\r' '\n'
}

# Sources a file of settings as people save it, and refuses a misspelt one.
read_config() {
  local config_text config_name config_value
  [ -f "$1" ] || die "there is no configuration file $1"
  config_text=$(plain_text "$1") || exit
  bash -n <<<"$config_text" || die "$1 is not valid shell: write lines of name=value"
  if config_name=$(grep -m 1 -E '^[[:space:]]*(--|[A-Za-z_-]+[[:space:]]+=|[a-z_]+=[[:space:]]+[^#[:space:]])' <<<"$config_text"); then
    die "$1: write '$config_name' as name=value, with _ in the name and no spaces around the ="
  fi
  while IFS='=' read -r config_name config_value; do
    if [[ $config_name == *-* ]]; then  # a mistake, unless it starts a system, such as sdc-pitch=true/ubm/map
      [[ $config_value == */* ]] && ! is_option "${config_name//-/_}" && continue
      die "$1: write '$config_name' as name=value, with _ in the name"
    fi
    is_option "$config_name" || [[ $config_text == *"\$$config_name"* || $config_text == *"\${$config_name"* ]] ||
      die "$1 sets $config_name, which is not an option (see --help)"
  done < <(sed -n 's/^[[:space:]]*\([A-Za-z_][A-Za-z0-9_-]*\)+\{0,1\}\(=[^[:space:]]*\).*/\1\2/p' <<<"$config_text")
  # To bash, name=X replaces only a list's first item, and a plain variable is only the first item of name=(X Y).
  for config_name in $(declared_options | sed -n 's/=(.*//p'); do
    ! grep -qE "^([^#]*[;[:space:]])?$config_name\\+=[^(]" <<<"$config_text" || die "$1: add to $config_name with $config_name+=(...)"
    config_text=$(sed -E "/[$][{]?$config_name/!s/(^|[;[:space:]])$config_name=([^(]|\$)/\\1$config_name=() $config_name=\\2/g" <<<"$config_text")
  done
  eval "$config_text"
  for config_name in $(declared_options | sed 's/=.*//'); do
    if [[ $config_text != *"$config_name"* ]]; then
      continue
    elif is_list "$config_name"; then
      [ -n "${!config_name:-}" ] || eval "$config_name=()"
    else
      eval "config_value=\${${config_name}[*]-}; unset $config_name; $config_name=\$config_value"
    fi
  done
}

# Sets `option_names` and `option_values` from a command line, and leaves the other words in `arguments`.
split_options() {
  local option_name
  option_names=() option_values=()
  while [[ ${1:-} == -* ]]; do
    case $1 in
      --help | -h)
        apply_options
        print_help
        exit 0
        ;;
      --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" ;;
    esac
    option_name=${1#--}
    option_name=${option_name//-/_}
    [ "$option_name" = config ] || is_option "$option_name" || die "there is no option $1 (see --help)"
    [ $# -ge 2 ] || die "$1 needs a value"
    [ "$option_name" != config ] || [ -f "$2" ] || [ ! -f "${recipe:-.}/$2" ] || set -- "$1" "${recipe:-.}/$2" "${@:3}"
    option_names+=("$option_name") option_values+=("$2")
    shift 2
  done
  # shellcheck disable=SC2034
  arguments=("$@")
}

# Files named by --config are read first, so the command line wins. Values are never evaluated.
apply_options() {
  local option_name option_index option_lists=" "
  for option_index in "${!option_names[@]}"; do
    [ "${option_names[option_index]}" != config ] || read_config "${option_values[option_index]}"
  done
  for option_index in "${!option_names[@]}"; do
    option_name=${option_names[option_index]}
    if is_list "$option_name"; then
      # A list is replaced by its first use on the command line, and extended by the others.
      [[ $option_lists == *" $option_name "* ]] || eval "$option_name=()"
      option_lists+="$option_name "
      [ -z "${option_values[option_index]}" ] || eval "$option_name+=(\"\${option_values[option_index]}\")"
    elif [ "$option_name" != config ]; then
      printf -v "$option_name" %s "${option_values[option_index]}"
    fi
  done
}

# parse_options SCRIPT "$@" sets the declared variables, and leaves the other words in `arguments`.
parse_options() {
  declare_options "$1"
  split_options "${@:2}"
  apply_options
}

# Refuses named variables that are not whole numbers, before any arithmetic could evaluate them.
require_numbers() {
  local number_name
  for number_name; do
    [[ ${!number_name} =~ ^(0|[1-9][0-9]{0,8})$ ]] || die "--${number_name//_/-} should be a whole number, not '${!number_name}'"
  done
}

is_true() {
  [[ $1 == [Tt1]* ]]
}
