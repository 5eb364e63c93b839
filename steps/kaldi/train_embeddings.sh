#!/usr/bin/env bash
# steps/train_embeddings.sh, with ivector-extractor-init, -acc-stats and -est, and ivector-extract.
exec "$(dirname "$0")/../train_embeddings.sh" --kaldi true "$@"
