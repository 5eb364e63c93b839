#!/usr/bin/env bash
# Tries both ends of what pyproject.toml allows, with Pythons and PyTorch from conda-forge.
# The tests that it runs read every audio format, and touch every extra.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/isogloss
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset PYTHONPATH ISOGLOSS_PYTHON
export ISOGLOSS_TEST_EVERYTHING=1 OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE=1
cd "$checkout"

formats=(tests/test_audio.py tests/test_decoding.py tests/test_speech.py tests/test_corpora.py)
extras=(tests/test_{devices,whisper,asr}.py)

# try NAME EXTRAS CONSTRAINTS "CONDA_PACKAGE..." PYTEST_WORD...
try() {
  local packages
  read -r -a packages <<<"$4"
  [ -x "$cache/$1/bin/python" ] || micromamba create --yes --quiet --prefix "$cache/$1" --channel conda-forge pip "${packages[@]}"
  "$cache/$1/bin/python" -m venv --system-site-packages "$work/$1"
  "$work/$1/bin/pip" install --quiet --prefer-binary --constraint "$3" --editable ".[$2]"
  echo "-- $1: $("$work/$1/bin/python" --version), $("$work/$1/bin/pip" freeze | grep -E '^(av|numpy)==' | xargs)"
  "$work/$1/bin/python" -m pytest --quiet --numprocesses=2 -p no:cacheprovider "${@:5}"
}

python3 - >"$work/floors.txt" <<'PYTHON'
import re, tomllib

project = tomllib.load(open("pyproject.toml", "rb"))["project"]
for wanted in [*project["dependencies"], *sum(project["optional-dependencies"].values(), [])]:
    if floor := re.match(r"(.+)>=([\d.]+)", wanted):
        print(f"{floor[1]}=={floor[2]}")
PYTHON

chosen=(-m '' -k 'not (test_devices or test_whisper or test_asr) or another_library or any_length or decodes_a_clip')
try python-newest test /dev/null python "${formats[@]}"
# The newest Python for which ONNX Runtime and PocketSphinx have wheels.
try python-3.14 test,asr,gpu /dev/null 'python=3.14 pytorch=*=cpu*' "${chosen[@]}" "${extras[@]}"
try python-oldest test,asr,gpu "$work/floors.txt" 'python=3.11 pytorch=2.6.0=cpu* numpy=2.0' "${chosen[@]}" "${formats[@]}" "${extras[@]}"
