#!/usr/bin/env bash
# steps/make_feats.sh, with compute-mfcc-feats and the other feature programs.
exec "$(dirname "$0")/../make_feats.sh" --kaldi true "$@"
