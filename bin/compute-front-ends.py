#!/usr/bin/env python3
"""Compute one shard's features and voice activity, for its utterances and their excerpts."""

from argparse import Namespace
from pathlib import Path

from isogloss.evaluation.protocols import excerpts_for
from isogloss.io.data_dir import DataDir
from isogloss.io.program import Program, names
from isogloss.stages.features import compute_part, excerpt_makers
from isogloss.stages.options import (
    add_excerpts,
    add_hearing,
    add_kaldi,
    add_seed,
    hearing_from,
)

program = Program(__doc__)
add_excerpts(program)
add_hearing(program)
add_seed(program)
add_kaldi(program)
program.argument("shard", "a data directory, whose name numbers this part", type=Path)
program.argument("directory", "where to write feats/, and views/ for the excerpts", type=Path)
program.argument("front_ends", "such as fbank-40", nargs="*")


def main(options: Namespace) -> None:
    makers = excerpt_makers(excerpts_for(names(options.protocols), options.copies), options.copies, options.seed)
    data, root, encoders = DataDir.read(options.shard), options.directory.resolve(), Path(options.encoders)
    compute_part(
        data, root, options.shard.name, options.front_ends, makers, hearing_from(options), encoders, options.kaldi
    )


if __name__ == "__main__":
    program.run(main)
