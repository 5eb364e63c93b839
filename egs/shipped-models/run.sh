#!/usr/bin/env bash
# Trains a model that isogloss ships:  ./run.sh accent|accent-free|gender DATA [options of steps/run.sh]
#
# DATA holds the corpora that make_sheet.py names, each a folder with its labels. accent-free is the accent model from
# Common Voice alone, which binds it by no licence. The model is exp/NAME/model, with its credits at the end of its card.
set -euo pipefail
recipe=$(cd "$(dirname "$0")" && pwd)
if [ $# -lt 2 ] || [ ! -f "$recipe/conf/$1.conf" ]; then
  sed -n '2,5s/^# \{0,1\}//p' "$0"
  [[ ${1:-} == --help || ${1:-} == -h ]]
  exit
fi
# shellcheck source=/dev/null
. "$recipe/path.sh"
lists=$recipe/exp/lists/$1
"$ISOGLOSS_PYTHON" "$recipe/make_sheet.py" "$1" "$2" "$lists"
"$recipe/steps/run.sh" --exp "$recipe/exp/$1" --corpus "$lists/labels.tsv" --config "$recipe/conf/$1.conf" \
  --credit "$recipe/conf/$1.md" "${@:3}"
