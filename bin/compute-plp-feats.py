#!/usr/bin/env python3
"""Compute PLP features from audio."""

from argparse import Namespace

from isogloss.errors import InputError
from isogloss.features.options import add_frame_options, add_mel_options, write_cepstra
from isogloss.features.plp import plp
from isogloss.io.program import Program

program = Program(__doc__)
add_frame_options(program)
add_mel_options(program)
program.option("lpc-order", 12, "the order of the linear prediction", minimum=1)
program.option("compress-factor", 0.33333, "the power that turns intensity into loudness", minimum=0)


def main(options: Namespace) -> None:
    if not options.num_ceps - 1 <= options.lpc_order <= options.num_mel_bins:
        raise InputError("--lpc-order should be at least --num-ceps less one, and at most --num-mel-bins")
    high = options.high_freq if options.high_freq > 0 else options.sample_frequency / 2 + options.high_freq
    settings = options.num_ceps, options.lpc_order, options.compress_factor, options.cepstral_lifter
    write_cepstra(options, lambda mel: plp(mel, options.low_freq, high, *settings))


if __name__ == "__main__":
    program.run(main)
