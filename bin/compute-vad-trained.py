#!/usr/bin/env python3
"""Mark each frame of audio as speech (1) or not (0), with the trained detector that rejects music and tones."""

from argparse import Namespace

import numpy as np

from isogloss.arrays import Array
from isogloss.features.options import add_frame_options, framing_from, write_from_audio
from isogloss.io.program import Program
from isogloss.speech.screening import Screened

program = Program(__doc__)
add_frame_options(program)


def main(options: Namespace) -> None:
    framing = framing_from(options)

    def decisions(samples: Array) -> Array:
        """The detector has frames of its own. Each of ours takes the one whose middle is nearest."""
        recording = Screened(samples, framing.rate)
        middles = np.arange(framing.count(len(samples))) * framing.shift + framing.length / 2
        return recording.speech_at(middles / framing.rate)

    write_from_audio(options, decisions)


if __name__ == "__main__":
    program.run(main)
