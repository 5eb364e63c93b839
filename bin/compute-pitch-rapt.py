#!/usr/bin/env python3
"""Track pitch with RAPT. Each frame gets its correlation and its pitch in Hz, which is 0 if unvoiced."""

from argparse import Namespace

from isogloss.features.options import add_frame_options, framing_from, write_from_audio
from isogloss.features.pitch import track_pitch
from isogloss.io.program import Program

program = Program(__doc__)
add_frame_options(program)


def main(options: Namespace) -> None:
    framing = framing_from(options)
    write_from_audio(options, lambda samples: track_pitch(samples, framing))


if __name__ == "__main__":
    program.run(main)
