# shellcheck shell=bash
# Source this to put isogloss on the PATH. In a checkout with no environment, it makes one in .venv.
# Set ISOGLOSS_PYTHON to choose the interpreter yourself.

ISOGLOSS_ROOT=$(cd -P "$(dirname "${BASH_SOURCE[0]}")" && cd .. && pwd)

isogloss_has_libraries() {
  "$1" - 2>/dev/null <<'PYTHON'
import sys
from importlib.util import find_spec

needed = "av deap kaldiio matplotlib numpy praatio pympi python_calamine scipy sklearn soundfile soxr threadpoolctl tqdm".split()
sys.exit(sys.version_info < (3, 11) or not all(map(find_spec, needed)))
PYTHON
}

isogloss_make_environment() {
  local venv=$ISOGLOSS_ROOT/.venv python
  for python in python3 python3.14 python3.13 python3.12 python3.11; do
    if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      echo "Installing isogloss and its libraries in $venv. This happens once." >&2
      "$python" -m venv "$venv" >&2 && "$venv/bin/python" -m pip install --quiet --editable "$ISOGLOSS_ROOT" >&2 &&
        "$venv/bin/python" -m compileall -q "$ISOGLOSS_ROOT/isogloss" >&2 && return  # as pip does for what it copies
      echo "error: the installation failed, for the reason above. On Debian or Ubuntu, it needs the package python3-venv." >&2
      return 1
    fi
  done
  echo "error: isogloss needs Python 3.11 or newer on the PATH." >&2
  return 1
}

if [ -n "${ISOGLOSS_PYTHON:-}" ] && ! command -v "$ISOGLOSS_PYTHON" >/dev/null; then
  echo "error: the Python at $ISOGLOSS_PYTHON has gone. For a recipe that isogloss new made, run: isogloss upgrade RECIPE" >&2
  return 1
elif [ -z "${ISOGLOSS_PYTHON:-}" ]; then
  if isogloss_has_libraries "$ISOGLOSS_ROOT/.venv/bin/python"; then
    ISOGLOSS_PYTHON=$ISOGLOSS_ROOT/.venv/bin/python
  elif isogloss_has_libraries python3; then
    ISOGLOSS_PYTHON=$(python3 -c 'import sys; print(sys.executable)')
  elif [ -f "$ISOGLOSS_ROOT/setup.py" ]; then
    isogloss_make_environment || return 1
    ISOGLOSS_PYTHON=$ISOGLOSS_ROOT/.venv/bin/python
  else
    echo "error: activate the environment that isogloss is installed in, or set ISOGLOSS_PYTHON to its python." >&2
    return 1
  fi
fi
export ISOGLOSS_ROOT ISOGLOSS_PYTHON PYTHONUTF8=1

isogloss_path=$ISOGLOSS_ROOT/bin:$ISOGLOSS_ROOT/utils:$(dirname "$ISOGLOSS_PYTHON")
[[ $PATH == "$isogloss_path":* ]] || export PATH=$isogloss_path:$PATH
# A checkout runs its own library, whatever else is installed.
[[ ! -f $ISOGLOSS_ROOT/setup.py || ${PYTHONPATH:-}: == "$ISOGLOSS_ROOT":* ]] || export PYTHONPATH=$ISOGLOSS_ROOT${PYTHONPATH:+:$PYTHONPATH}
