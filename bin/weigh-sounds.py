#!/usr/bin/env python3
"""Sum the evidence of one fold's held-out speakers by word and phone, in sounds/, for the report to rank."""

from argparse import Namespace
from pathlib import Path

from isogloss.io.program import Program
from isogloss.report.sounds import weigh_sounds
from isogloss.stages.options import add_hearing, hearing_from

program = Program(__doc__)
program.option("align", False, "align the transcripts of utterances whose words have no times")
add_hearing(program)
program.argument("exp", "the experiment directory", type=Path)
program.argument("fold", "such as fold-1")


def main(options: Namespace) -> None:
    weigh_sounds(options.exp, options.fold, hearing_from(options), Path(options.encoders), options.align)


if __name__ == "__main__":
    program.run(main)
