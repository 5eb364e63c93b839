#!/usr/bin/env python3
"""Compute MFCC features from audio."""

from argparse import Namespace

from isogloss.arrays import Array
from isogloss.features.mfcc import Mfcc
from isogloss.features.normalise import normalised
from isogloss.kaldi.frame_options import add_frame_options, framing_from, write_from_audio
from isogloss.kaldi.options import Program

program = Program(__doc__)
add_frame_options(program)
program.option("num-ceps", 13, "coefficients, counting the zeroth", minimum=1)
program.option("num-mel-bins", 23, "mel filters", minimum=3)
program.option("low-freq", 20.0, "the lowest filter's edge in Hz")
program.option("high-freq", 0.0, "the highest filter's edge in Hz; 0 or less counts back from half the rate")
program.option("cepstral-lifter", 22.0, "0 turns liftering off")
program.option("use-energy", True, "put log energy in place of the zeroth coefficient")
program.option("energy-floor", 0.0, "the least energy, before the logarithm")
program.option("subtract-mean", False, "subtract each utterance's mean")


def main(options: Namespace) -> None:
    mfcc = Mfcc(
        framing_from(options),
        options.num_ceps,
        options.num_mel_bins,
        options.low_freq,
        options.high_freq,
        options.cepstral_lifter,
        options.use_energy,
        options.energy_floor,
    )

    def compute(samples: Array) -> Array:
        cepstra = mfcc(samples)
        return normalised(cepstra, cepstra, variance=False) if options.subtract_mean and len(cepstra) else cepstra

    write_from_audio(options, compute)


if __name__ == "__main__":
    program.run(main)
