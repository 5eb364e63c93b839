"""The options that Kaldi's feature programs share, with their defaults."""

from argparse import Namespace
from collections.abc import Callable

import numpy as np

from isogloss.arrays import Array
from isogloss.audio import Audio
from isogloss.errors import InputError
from isogloss.features.spectrum import WINDOWS, Framing
from isogloss.kaldi.options import Program
from isogloss.kaldi.tables import write_entries
from isogloss.kaldi.wav_table import map_audio


def add_frame_options(program: Program) -> None:
    program.option("sample-frequency", 16000.0, "the audio's sample rate in Hz", minimum=1)
    program.option("allow-downsample", False, "resample audio of a higher rate")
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
