#!/usr/bin/env bash
# The Stanford report's systems on CSLU Foreign Accented English, which is licensed:  ./run.sh --corpus /path/to/cslu_fae
# It takes the report's three first languages, or all with --classes all. Any other corpus can take its place.
recipe=$(dirname "$0")
exec "$recipe/steps/accent_stages.sh" "$recipe" prepare_csv.py "" "$@"
