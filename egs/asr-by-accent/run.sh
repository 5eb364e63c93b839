#!/usr/bin/env bash
# PocketSphinx adapted to each accent, and chosen by the accent identified:  ./run.sh --corpus "/path/to/ABI-1 Corpus"
# Any corpus with accents and transcripts can take its place.
recipe=$(dirname "$0")
exec "$recipe/steps/asr_stages.sh" "$recipe" prepare_csv.py "" "$@"
