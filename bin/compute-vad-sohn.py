#!/usr/bin/env python3
"""Mark each frame of audio as speech (1) or not (0), with Sohn's statistical detector."""

from argparse import Namespace
from functools import partial

from isogloss.features.options import add_frame_options, framing_from, write_from_audio
from isogloss.features.vad import speech_frames
from isogloss.io.program import Program

program = Program(__doc__)
add_frame_options(program)


def main(options: Namespace) -> None:
    write_from_audio(options, partial(speech_frames, framing_from(options)))


if __name__ == "__main__":
    program.run(main)
