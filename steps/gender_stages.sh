#!/usr/bin/env bash
# The run.sh of the first release ends here, and has to be told what to do.
echo "run.sh: error: this recipe is from an earlier release. Bring it up to date as CHANGELOG.md says, with: isogloss upgrade $1" >&2
exit 1
