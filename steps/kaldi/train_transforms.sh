#!/usr/bin/env bash
# steps/train_transforms.sh, with a note for each, since Kaldi has no counterpart of them.
exec "$(dirname "$0")/../train_transforms.sh" --kaldi true "$@"
