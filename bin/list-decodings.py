#!/usr/bin/env python3
"""Print each model and speaker that some condition decodes, and whether it then adapts to the speaker."""

from argparse import Namespace
from pathlib import Path

from isogloss.asr.conditions import conditions, decodings
from isogloss.asr.routing import durations
from isogloss.io.program import Program

program = Program(__doc__)
program.option("seconds", "43", "the seconds of speech that accents were identified from")
program.argument("data", "the folder of prepare-asr-data.py", type=Path)
program.argument("decisions", "the folder of identify-accents.py", type=Path)


def main(options: Namespace) -> None:
    for model, speaker, adapts in decodings(conditions(options.data, options.decisions, durations(options.seconds))):
        print(model, speaker, str(adapts).lower())


if __name__ == "__main__":
    program.run(main)
