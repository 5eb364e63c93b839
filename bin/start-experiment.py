#!/usr/bin/env python3
"""Check a run's settings, store them, and check that it may start from the stage asked for."""

from argparse import Namespace
from pathlib import Path

from isogloss.io.program import Program
from isogloss.stages.settings import start, take_over

program = Program(__doc__)
program.option("stage", -1, "the first stage to force; -1 forces none")
program.option("local", False, "jobs will run on this machine, so check that it has the device")
program.option("take-over", False, "only list the files that an earlier release wrote in the experiment")
program.argument("exp", "the experiment directory", type=Path)
program.argument(
    "settings", "name=value for an option, name+=value for a list's item, given:name=value to remember", nargs="*"
)


def main(options: Namespace) -> None:
    if options.take_over:
        return take_over(options.exp)
    values: dict = {}
    given = []
    for name, _, value in (word.partition("=") for word in options.settings):
        if name.startswith("given:"):
            given.append((name.removeprefix("given:"), value))
        elif name.endswith("+"):
            values.setdefault(name[:-1], []).extend([value] * bool(value))
        else:
            values[name] = value
    start(options.exp, values, given, options.stage, options.local)


if __name__ == "__main__":
    program.run(main)
