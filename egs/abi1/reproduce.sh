#!/usr/bin/env bash
# All 23 of the thesis's published accent figures, beside those measured here:  ./reproduce.sh --corpus ABI-1
#
# It runs four experiments under --exp (by default exp/thesis), and passes any other option to each.
set -euo pipefail
recipe=$(cd "$(dirname "$0")" && pwd) options=()
exp=$recipe/exp/thesis
while [ $# != 0 ]; do
  case $1 in
    --help | -h) exec sed -n '2,4s/^# \{0,1\}//p' "$0" ;;
    --exp) exp=${2:?needs a path} && shift 2 ;;
    --exp=*) exp=${1#*=} && shift ;;
    *) options+=("$1") && shift ;;
  esac
done

experiment() {
  "$recipe/run.sh" --exp "$exp/$1" --config "$recipe/conf/$1.conf" --protocols "$2" --balanced false --stop-stage 6 \
    ${options[@]+"${options[@]}"}
}
experiment baselines full
experiment thesis-classifiers full
experiment thesis "full 10s 3s leave-one-speaker-out"
experiment thesis-full "30s 10s 3s"

# shellcheck source=/dev/null
. "$recipe/path.sh"
echo
"$ISOGLOSS_PYTHON" "$ISOGLOSS_ROOT/bin/print-published.py" "$ISOGLOSS_ROOT/steps/conf/published/thesis.tsv" "$exp"
