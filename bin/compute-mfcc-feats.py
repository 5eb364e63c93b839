#!/usr/bin/env python3
"""Compute MFCC features from audio."""

from argparse import Namespace

from isogloss.features.mfcc import dct_matrix, floored_log
from isogloss.features.options import add_frame_options, add_mel_options, write_cepstra
from isogloss.io.program import Program

program = Program(__doc__)
add_frame_options(program)
add_mel_options(program)


def main(options: Namespace) -> None:
    transform = dct_matrix(options.num_mel_bins, options.num_ceps, options.cepstral_lifter)
    write_cepstra(options, lambda mel: floored_log(mel) @ transform)


if __name__ == "__main__":
    program.run(main)
