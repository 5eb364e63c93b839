#!/usr/bin/env bash
# Gender on TIMIT, which is licensed:  ./run.sh --corpus TIMIT [--abi1 ABI-1]
# --abi1 adds TIMIT/ABI-1, and then ABI-1/ABI-1 as an experiment of its own, in abi1/ under the first.
# Any other corpus with genders can be --corpus or --test-corpus. The stages are in steps/run.sh.
set -euo pipefail
recipe=$(dirname "$0")
stages=("$recipe/steps/run.sh")

abi1='' exp=$recipe/exp corpora=()
while [ $# -gt 0 ]; do
  case $1 in
    --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" ;;
    --abi1) abi1=${2:?needs a path} && corpora+=(--test-corpus "$2") && shift 2 ;;
    --exp) exp=${2:?needs a path} && shift 2 ;;
    --corpus | --test-corpus) corpora+=("$1" "${2:?needs a path}") && shift 2 ;;
    --help | -h) sed -n '2,4s/^# //p' "$0" && echo && exec "${stages[@]}" --help ;;
    *) stages+=("$1") && shift ;;
  esac
done

"${stages[@]}" --exp "$exp" ${corpora[@]+"${corpora[@]}"}
[ -z "$abi1" ] || "${stages[@]}" --exp "$exp/abi1" --corpus "$abi1"
