#!/usr/bin/env python3
"""Choose the systems to fuse with the genetic algorithm, and write them beside each list, as NAME.json."""

from argparse import Namespace
from dataclasses import fields
from pathlib import Path

from isogloss.fusion.rules import RULES
from isogloss.fusion.selection import FusionSettings
from isogloss.io.files import read_text
from isogloss.io.program import Program
from isogloss.stages.fusing import choose_members, write_selection
from isogloss.stages.held_out import Scores
from isogloss.stages.options import (
    add_seed,
)

program = Program(__doc__)
program.option("rule", "vote", "fuse by vote, by summing scores, or by a logistic regression on them", choices=RULES)
program.option("balanced", True, "balanced accuracy as the fitness")
program.option("population", 0, "the GA's population; 0 is the thesis's for this many systems", minimum=0)
program.option("generations", 0, "the GA's generations; 0 is the thesis's for this many systems", minimum=0)
program.option("resamples", 0, "weight systems by how often this many runs on redrawn speakers choose them", minimum=0)
program.option("by-projection", False, "also fuse each projection's systems alone")
program.option("two-level", False, "choose within each projection, and let the selections vote together")
program.option("members", "", "systems to fuse as they are, each with any :WEIGHT[:SECONDS], in place of a choice")
add_seed(program)
program.argument("systems", "a file of the systems to choose from", type=Path)
program.argument(
    "lists", "the held-out scores to choose on: one list, or those of full and other-words", type=Path, nargs="+"
)


def main(options: Namespace) -> None:
    settings = FusionSettings(**{setting.name: getattr(options, setting.name) for setting in fields(FusionSettings)})
    lists, systems = list(map(Scores, options.lists)), read_text(options.systems).split()
    rows = choose_members(lists, systems, settings, options.members)
    for path in options.lists:
        write_selection(path.with_suffix(".json"), rows)


if __name__ == "__main__":
    program.run(main)
