#!/usr/bin/env python3
"""Write the systems that suit the audio, and the grid: the work that they share, with a line for each job."""

import logging
from argparse import Namespace
from pathlib import Path

from isogloss.errors import some_of
from isogloss.fusion.selection import FUSION
from isogloss.io.files import update_text
from isogloss.io.program import Program
from isogloss.links.chain import Tree
from isogloss.links.grid import format_grid, systems_within
from isogloss.stages.held_out import read_selection

program = Program(__doc__)
program.option("sample-rate", 16000, "the rate that the features are computed at", minimum=4000)
program.option("selection", "", "a file of choose-members.py, whose fusion's members are to be the systems")
program.argument("directory", "where to write systems.txt and grid.txt", type=Path)
program.argument("systems", "each a chain of links", nargs="*")


def main(options: Namespace) -> None:
    wanted = (
        read_selection(Path(options.selection))[FUSION].members
        if options.selection
        else " ".join(options.systems).split()
    )
    systems = systems_within(wanted, options.sample_rate)
    if dropped := sorted({name.partition("/")[0] for name in set(wanted) - set(systems)}):
        message = "leaving out the front ends that reach above the audio's %g Hz: %s"
        logging.getLogger("isogloss").info(message, options.sample_rate / 2, some_of(dropped, 18))
    update_text(options.directory / "systems.txt", "".join(f"{name}\n" for name in systems))
    update_text(
        options.directory / "grid.txt", format_grid(Tree(systems, options.sample_rate), bool(options.selection))
    )


if __name__ == "__main__":
    program.run(main)
