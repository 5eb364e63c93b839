# shellcheck shell=bash
# The opening of every step: source it with the number of arguments expected (4+ is 4 or more), then the step's own words.

step_utils=$(dirname "${BASH_SOURCE[0]}")
# shellcheck source=utils/options.sh
. "$step_utils/options.sh"
# shellcheck source=utils/jobs.sh
. "$step_utils/jobs.sh"
# shellcheck source=utils/queue.sh
. "$step_utils/queue.sh"
parse_options "$0" "${@:2}"
[[ ${#arguments[@]} = "$1" || ($1 == *+ && ${#arguments[@]} -ge ${1%+}) ]] || die "expected ${1/+/ or more} arguments after the options, and got ${#arguments[@]} (see --help)"
require_numbers nj
[ -n "${ISOGLOSS_QUEUE:-}" ] || echo "$0 ${*:2}"
# shellcheck source=utils/env.sh
. "$step_utils/env.sh"
