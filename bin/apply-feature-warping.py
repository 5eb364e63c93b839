#!/usr/bin/env python3
"""Replace each feature by the standard normal quantile of its rank in a sliding window."""

from argparse import Namespace

from isogloss.features.normalise import warped
from isogloss.io.program import Program
from isogloss.io.tables import map_table

program = Program(__doc__)
program.option("window", 301, "the window in frames; 301 is 3 s at a shift of 10 ms", minimum=3)
program.argument("rspecifier", "the features to read")
program.argument("wspecifier", "where to write")


def main(options: Namespace) -> None:
    map_table(options.rspecifier, options.wspecifier, lambda features: warped(features, options.window), ndim=2)


if __name__ == "__main__":
    program.run(main)
