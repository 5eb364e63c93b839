#!/usr/bin/env bash
# steps/train_ubms.sh, with gmm-global-init-from-feats, gmm-global-acc-stats and gmm-global-est.
exec "$(dirname "$0")/../train_ubms.sh" --kaldi true "$@"
