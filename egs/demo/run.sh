#!/usr/bin/env bash
# The whole toolkit on a small synthetic corpus. It shows that the stages run, and says nothing about accuracy.
recipe=$(dirname "$0")
exec "$recipe/steps/accent_stages.sh" "$recipe" prepare_csv.py "$recipe/corpus/labels.csv" "$@"
