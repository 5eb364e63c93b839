#!/usr/bin/env bash
# Gender across corpora, both licensed:  ./run.sh --corpus TIMIT --test-corpus WSJCAM0
# Any other corpus with genders can take either place.
recipe=$(dirname "$0")
exec "$recipe/steps/gender_stages.sh" "$recipe" prepare_csv.py "" "$@"
