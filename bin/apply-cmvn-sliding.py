#!/usr/bin/env python3
"""Normalise features by their mean, or mean and variance, over a sliding window."""

from argparse import Namespace

from isogloss.features.normalise import sliding_normalised
from isogloss.io.program import Program
from isogloss.io.tables import map_table

program = Program(__doc__)
program.option("cmn-window", 600, "the window in frames", minimum=1)
program.option("min-cmn-window", 100, "the shortest window at the start, when not centred", minimum=1)
program.option("center", False, "centre the window on the frame, in place of looking back")
program.option("norm-vars", False, "normalise the variance too")
program.argument("rspecifier", "the features to read")
program.argument("wspecifier", "where to write")


def main(options: Namespace) -> None:
    map_table(
        options.rspecifier,
        options.wspecifier,
        lambda features: sliding_normalised(
            features, options.cmn_window, options.min_cmn_window, options.center, options.norm_vars
        ),
        ndim=2,
    )


if __name__ == "__main__":
    program.run(main)
