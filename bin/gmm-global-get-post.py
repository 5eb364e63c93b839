#!/usr/bin/env python3
"""Write each frame's posteriors under a diagonal UBM."""

from argparse import Namespace

from isogloss.gmm.model_files import read_gmm
from isogloss.gmm.posteriors import Posteriors, write_posteriors
from isogloss.io.program import Program
from isogloss.io.speech_frames import speech_frames_of
from isogloss.io.tables import write_entries
from isogloss.parallel import ordered_map

program = Program(__doc__)
program.option("n", 50, "the most Gaussians a frame", minimum=1)
program.option("min-post", 0.0, "the least posterior that is kept", minimum=0)
program.argument("ubm", "a diagonal UBM, such as final.dubm")
program.argument("feats_rspecifier", "the features")
program.argument("wspecifier", "where to write the posteriors")


def main(options: Namespace) -> None:
    ubm = read_gmm(options.ubm)
    entries = ordered_map(
        lambda entry: (entry[0], Posteriors.of(ubm, entry[1], options.n, options.min_post)),
        speech_frames_of(options.feats_rspecifier, ""),
    )
    write_entries(options.wspecifier, entries, write_posteriors)


if __name__ == "__main__":
    program.run(main)
