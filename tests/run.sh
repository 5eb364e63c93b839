#!/usr/bin/env bash
# Runs the tests, after installing whatever they lack. Further words go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=utils/env.sh
. utils/env.sh

if ! "$ISOGLOSS_PYTHON" -c 'import array_api_strict, hypothesis, kaldialign, pytest, xdist' 2>/dev/null; then
  # Only the checkout's own environment is ever installed into.
  isogloss_has_libraries .venv/bin/python || isogloss_make_environment
  ISOGLOSS_PYTHON=$PWD/.venv/bin/python
  PATH=$PWD/.venv/bin:$PATH
  "$ISOGLOSS_PYTHON" -m pip install --quiet --editable '.[test]'
fi
# The tests start thousands of short jobs, which must not each compile the library.
"$ISOGLOSS_PYTHON" -m compileall -q isogloss
OPENBLAS_NUM_THREADS=1 exec "$ISOGLOSS_PYTHON" -m pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile "$@"
