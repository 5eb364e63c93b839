#!/usr/bin/env bash
# First languages and native accents in the Speech Accent Archive:  ./run.sh --corpus FOLDER
# The folder holds speakers_all.csv and recordings/.
recipe=$(dirname "$0")
exec "$recipe/steps/accent_stages.sh" "$recipe" prepare_speech_accent_archive.py "" "$@"
