#!/usr/bin/env bash
# The 14 accents of ABI-1, which is licensed:  ./run.sh --corpus "/path/to/ABI-1 Corpus"
# With --config conf/thesis.conf, each result is printed beside the figure that DeMarco's thesis published.
recipe=$(dirname "$0")
exec "$recipe/steps/accent_stages.sh" "$recipe" prepare_abi1.py "" "$@"
