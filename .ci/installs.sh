#!/usr/bin/env bash
# Installs a wheel and a git URL, each into a clean environment, and runs the tutorial's commands outside the checkout.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset PYTHONPATH ISOGLOSS_PYTHON

git clone --quiet "$checkout" "$work/source"
python3 -m pip wheel --quiet --no-deps --wheel-dir "$work/wheels" "$work/source"
rm -rf "$work/source"

try() {
  local home=$work/$1
  python3 -m venv "$home/venv"
  "$home/venv/bin/pip" install --quiet "$2"
  cd "$home"
  cp -R "$checkout"/egs/demo/corpus/* .
  # The tutorial's reader has a new recording too: here, a speaker who is taken out of the sheet.
  grep -v synthetic090 labels.csv | head -n 46 >kept.csv
  mv kept.csv labels.csv
  cp audio/synthetic090.opus someone.mp3
  # shellcheck disable=SC2016
  sed -n '/^```sh$/,/^```$/{/^```/!p;}' "$checkout/docs/tutorial.md" >tutorial.sh
  PATH=$home/venv/bin:/usr/bin:/bin bash -eux -o pipefail tutorial.sh >tutorial.log
  grep "^someone.mp3.scottish" tutorial.log
  "$home/venv/bin/isogloss" classify gender audio/synthetic001.opus | cut -f 2 | grep -x m
  "$home/venv/bin/compute-mfcc-feats.py" --help >/dev/null
  my-recipe/steps/train_diag_ubm.sh --help >/dev/null
}

(try wheel "$work"/wheels/*.whl)
(try git "git+file://$checkout")
