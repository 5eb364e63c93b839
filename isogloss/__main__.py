"""The `isogloss` command."""

import sys

from isogloss import __version__
from isogloss.commands import classify, compare, embed, explain, new, segment, upgrade
from isogloss.io.program import run_guarded

COMMANDS = {
    "new": new,
    "classify": classify,
    "segment": segment,
    "embed": embed,
    "explain": explain,
    "compare": compare,
    "upgrade": upgrade,
}


def _dispatch() -> int | None:
    words = sys.argv[1:]
    if words and words[0] in COMMANDS:
        command = COMMANDS[words[0]]
        return command.main(command.program.parse(words[1:]))
    if words == ["--version"]:
        print(f"isogloss {__version__}")
        return 0
    asked = words in (["--help"], ["-h"])
    listing = "".join(f"\n  {name:10}{command.__doc__}" for name, command in COMMANDS.items())
    print(f"usage: isogloss COMMAND [--help] ...\n{listing}", file=sys.stdout if asked else sys.stderr)
    return 0 if asked else 1


def main() -> None:
    run_guarded(_dispatch, "isogloss")


if __name__ == "__main__":
    main()
