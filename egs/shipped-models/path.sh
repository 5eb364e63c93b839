# shellcheck shell=bash
# Source this to put the executables on the PATH.
# shellcheck source=utils/env.sh
. "$(dirname "${BASH_SOURCE[0]}")/utils/env.sh"
