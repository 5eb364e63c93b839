#!/usr/bin/env python3
"""Append shifted delta cepstra to features."""

from argparse import Namespace

from isogloss.features.context import with_shifted_deltas
from isogloss.io.program import Program
from isogloss.io.tables import map_table

program = Program(__doc__)
program.option("delta-window", 1, "frames on each side of a slope", minimum=1)
program.option("block-shift", 3, "frames between blocks", minimum=1)
program.option("num-blocks", 7, "blocks of slopes", minimum=1)
program.argument("rspecifier", "the features to read")
program.argument("wspecifier", "where to write")


def main(options: Namespace) -> None:
    map_table(
        options.rspecifier,
        options.wspecifier,
        lambda features: with_shifted_deltas(features, options.delta_window, options.block_shift, options.num_blocks),
        ndim=2,
    )


if __name__ == "__main__":
    program.run(main)
