#!/usr/bin/env python3
"""Join the shards' tables into each front end's feats.scp and vad.scp, and name the utterances that are lost."""

from argparse import Namespace
from pathlib import Path

from isogloss.evaluation.protocols import excerpts_for
from isogloss.io.data_dir import DataDir
from isogloss.io.program import Program, names
from isogloss.stages.features import join_parts
from isogloss.stages.options import add_excerpts

program = Program(__doc__)
add_excerpts(program)
program.option("sample-rate", 16000, "the rate that they were computed at", minimum=4000)
program.argument("data", "the data directory", type=Path)
program.argument("shards", "how many there are", type=int)
program.argument("directory", "where compute-front-ends.py wrote", type=Path)
program.argument("front_ends", "such as fbank-40", nargs="*")


def main(options: Namespace) -> None:
    excerpts = excerpts_for(names(options.protocols), options.copies)
    join_parts(
        DataDir.read(options.data), options.directory, options.shards, options.front_ends, excerpts, options.sample_rate
    )


if __name__ == "__main__":
    program.run(main)
