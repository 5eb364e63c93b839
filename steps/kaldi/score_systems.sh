#!/usr/bin/env bash
# steps/score_systems.sh, with ivector-normalize-length, ivector-compute-lda and ivector-transform.
exec "$(dirname "$0")/../score_systems.sh" --kaldi true "$@"
