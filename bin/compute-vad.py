#!/usr/bin/env python3
"""Mark each frame as speech (1) or not (0), by the log energy in its first feature."""

from argparse import Namespace

from isogloss.features.vad import loud_frames
from isogloss.io.program import Program
from isogloss.io.tables import map_table

program = Program(__doc__)
program.option("vad-energy-threshold", 5.0, "the constant part of the threshold")
program.option("vad-energy-mean-scale", 0.5, "how much of the mean log energy is added to the threshold")
program.option("vad-frames-context", 0, "frames on each side that share in the decision", minimum=0)
program.option("vad-proportion-threshold", 0.6, "the share of those frames that must be above the threshold")
program.argument("rspecifier", "the features to read")
program.argument("wspecifier", "where to write")


def main(options: Namespace) -> None:
    map_table(
        options.rspecifier,
        options.wspecifier,
        lambda features: loud_frames(
            features[:, 0],
            options.vad_energy_threshold,
            options.vad_energy_mean_scale,
            options.vad_frames_context,
            options.vad_proportion_threshold,
        ),
        ndim=2,
    )


if __name__ == "__main__":
    program.run(main)
