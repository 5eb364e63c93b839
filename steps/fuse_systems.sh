#!/usr/bin/env bash
# Chooses each fold's members without that fold, fuses their scores, and writes DIR/results.tsv and DIR/utt2hyp.
# DIR has the lists of held-out scores, as make-splits.py writes them.
#
# Usage: steps/fuse_systems.sh [options] SYSTEMS_FILE DIR
set -euo pipefail

# Options
rule=vote  # or score, or logistic
balanced=true  # balanced accuracy as the GA's fitness
members=  # systems to fuse as they are, in place of a choice
population=0  # 0 is the thesis's
generations=0  # 0 is the thesis's
resamples=0  # GA runs on redrawn speakers
by_projection=false  # also fuse each projection's systems alone
two_level=false  # choose within each projection, and let the selections vote together
any_text=false  # make one choice on full and other-words together
seed=0  # for all that is random
cmd=run.py  # how to run jobs
nj=0  # jobs at once; 0 is one a core
# End of options

# shellcheck source=utils/step.sh
. "$(dirname "$0")/../utils/step.sh" 2 "$@"
systems=${arguments[0]} dir=${arguments[1]}

queue_in "$dir"
is_true "$any_text" && grep -q '^other-words ' "$dir/choices.txt" && together=true || together=false
while read -r protocol target; do
  lists=("$dir/$protocol/$target.list")
  case $together:$protocol in
    true:full) lists+=("$dir/other-words/$target.list") ;;
    true:other-words) continue ;;
  esac
  job "$prefix/$protocol/$target" -- choose-members.py --rule="$rule" --balanced="$balanced" --members="$members" \
    --population="$population" --generations="$generations" --resamples="$resamples" --seed="$seed" \
    --by-projection="$by_projection" --two-level="$two_level" "$systems" "${lists[@]}"
done <"$dir/choices.txt"
job --round 2 "$prefix/fuse" -- fuse-systems.py "$systems" "$dir"
end_step
