#!/usr/bin/env python3
"""Write each frame's posteriors under a diagonal UBM."""

from argparse import Namespace

from isogloss.kaldi.model_files import read_gmm
from isogloss.kaldi.options import Program
from isogloss.kaldi.posteriors import Posteriors, write_posteriors
from isogloss.kaldi.tables import write_entries
from isogloss.kaldi.voiced import voiced_frames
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
        voiced_frames(options.feats_rspecifier, ""),
    )
    write_entries(options.wspecifier, entries, write_posteriors)


if __name__ == "__main__":
    program.run(main)
