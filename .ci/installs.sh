#!/usr/bin/env bash
# Installs a wheel under the newest Python that has ONNX Runtime and a git URL under this one, each into a clean
# environment, and runs the tutorial's commands, which are the README's, on MP3s outside the checkout. versions.sh has fetched that Python.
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
  "$3" -m venv "$home/venv"
  "$home/venv/bin/pip" install --quiet "$2"
  cd "$home"
  mkdir audio
  # The tutorial's reader has a new recording too: here, a speaker who is not in the sheet.
  head -n 31 "$checkout/egs/demo/corpus/labels.csv" | sed 's/[.]opus,/.mp3,/' >labels.csv
  for name in synthetic0{01..30} synthetic090; do
    ffmpeg -nostdin -v error -i "$checkout/egs/demo/corpus/audio/$name.opus" -ar 22050 "audio/$name.mp3"
  done
  mv audio/synthetic090.mp3 someone.mp3
  # shellcheck disable=SC2016
  sed -n '/^```sh$/,/^```$/{/^```/!p;}' "$checkout/docs/tutorial.md" >tutorial.sh
  PATH=$home/venv/bin:/usr/bin:/bin bash -eux -o pipefail tutorial.sh >tutorial.log
  grep "^someone.mp3.scottish" tutorial.log
  "$home/venv/bin/isogloss" classify gender audio/synthetic001.mp3 | cut -f 2 | grep -x m
  "$home/venv/bin/compute-mfcc-feats.py" --help >/dev/null
  my-recipe/steps/train_diag_ubm.sh --help >/dev/null
}

(try wheel "$work"/wheels/*.whl "${XDG_CACHE_HOME:-$HOME/.cache}/isogloss/python-3.14/bin/python")
(try git "git+file://$checkout" python3)
