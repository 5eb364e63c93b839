#!/usr/bin/env python3
"""Append deltas to features."""

from argparse import Namespace

from isogloss.features.context import with_deltas
from isogloss.io.program import Program
from isogloss.io.tables import map_table

program = Program(__doc__)
program.option("delta-order", 2, "1 for deltas, 2 for double deltas too", minimum=0)
program.option("delta-window", 2, "frames on each side of a slope", minimum=1)
program.argument("rspecifier", "the features to read")
program.argument("wspecifier", "where to write")


def main(options: Namespace) -> None:
    map_table(
        options.rspecifier,
        options.wspecifier,
        lambda features: with_deltas(features, options.delta_order, options.delta_window),
        ndim=2,
    )


if __name__ == "__main__":
    program.run(main)
