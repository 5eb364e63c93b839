"""The options that Kaldi's feature programs share, with their defaults."""

from argparse import Namespace
from collections.abc import Callable

import numpy as np

from isogloss.arrays import Array
from isogloss.errors import InputError
from isogloss.features.mfcc import floored_log, mel_bank
from isogloss.features.normalise import normalised
from isogloss.features.spectrum import WINDOWS, Framing
from isogloss.io.audio import Audio
from isogloss.io.program import Program
from isogloss.io.tables import write_entries
from isogloss.io.wav_table import map_audio


def add_frame_options(program: Program) -> None:
    program.option("sample-frequency", 16000.0, "the audio's sample rate in Hz", minimum=1)
    program.option("allow-downsample", False, "resample audio of a higher rate, with soxr and not as Kaldi does")
    program.option("allow-upsample", False, "resample audio of a lower rate")
    program.option("channel", -1, "the channel to use, from 0; -1 averages them", minimum=-1)
    program.option("frame-length", 25.0, "in milliseconds")
    program.option("frame-shift", 10.0, "in milliseconds")
    program.option("window-type", "povey", "the window", choices=list(WINDOWS))
    program.option("preemphasis-coefficient", 0.97, "0 turns pre-emphasis off")
    program.option("remove-dc-offset", True, "subtract each frame's mean")
    program.option("round-to-power-of-two", True, "pad frames to a power of two for the FFT")
    program.option("snip-edges", True, "keep whole frames only; if false, mirror the ends")
    program.option("dither", 0.0, "the deviation of added noise, the same on every run", minimum=0)
    program.argument("wav_rspecifier", "audio, such as scp:wav.scp")
    program.argument("wspecifier", "where to write, such as ark,scp:feats.ark,feats.scp")


def add_mel_options(program: Program) -> None:
    program.option("num-mel-bins", 23, "mel filters", minimum=3)
    program.option("low-freq", 20.0, "the lowest filter's edge in Hz")
    program.option("high-freq", 0.0, "the highest filter's edge in Hz; 0 or less counts back from half the rate")
    program.option("num-ceps", 13, "coefficients, counting the zeroth", minimum=1)
    program.option("use-energy", True, "put log energy in place of the zeroth coefficient")
    program.option("energy-floor", 0.0, "the least energy, before the logarithm")
    program.option("cepstral-lifter", 22.0, "0 turns liftering off")
    program.option("subtract-mean", False, "subtract each utterance's mean")


def write_cepstra(options: Namespace, from_mel: Callable[[Array], Array]) -> None:
    """Writes `from_mel` of each recording's mel energies, finished as the options say."""
    framing = framing_from(options)
    bank = mel_bank(framing, options.num_mel_bins, options.low_freq, options.high_freq)

    def compute(samples: Array) -> Array:
        cepstra = from_mel(framing.spectra(samples, bank))
        if options.use_energy:
            cepstra[:, 0] = floored_log(np.maximum(framing.energies(samples), options.energy_floor))
        return normalised(cepstra, cepstra, variance=False) if options.subtract_mean and len(cepstra) else cepstra

    write_from_audio(options, compute)


def framing_from(options: Namespace) -> Framing:
    return Framing(
        int(options.sample_frequency),
        options.frame_length,
        options.frame_shift,
        options.window_type,
        options.preemphasis_coefficient,
        options.remove_dc_offset,
        options.round_to_power_of_two,
    )


def write_from_audio(options: Namespace, function: Callable[[Array], Array]) -> None:
    """Writes `function` of each recording's samples, prepared as the options say."""
    framing = framing_from(options)

    def compute(audio: Audio) -> Array:
        direction = "down" if audio.original_rate > audio.rate else "up"
        if audio.original_rate != audio.rate and not getattr(options, f"allow_{direction}sample"):
            raise InputError(
                f"its rate is {audio.original_rate} Hz, not {audio.rate}: "
                f"give --sample-frequency={audio.original_rate} or --allow-{direction}sample"
            )
        samples = audio.samples if options.snip_edges else framing.with_edges(audio.samples)
        if options.dither:
            samples = samples + options.dither * np.random.default_rng(0).standard_normal(len(samples), np.float32)
        return function(samples)

    channel = None if options.channel < 0 else options.channel
    write_entries(options.wspecifier, map_audio(options.wav_rspecifier, compute, framing.rate, channel))
