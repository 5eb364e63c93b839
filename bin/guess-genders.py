#!/usr/bin/env python3
"""Guess male or female for each speaker of a data directory, from all their utterances."""

from argparse import Namespace
from pathlib import Path

import isogloss
from isogloss.errors import InputError
from isogloss.files import write_text
from isogloss.gender.model import GenderModel
from isogloss.kaldi.data_dir import DataDir
from isogloss.kaldi.options import Program
from isogloss.kaldi.text_tables import format_pairs

program = Program(__doc__)
program.option("require-all", True, "refuse a speaker with no usable speech; if false, leave them out")
program.argument("model", "a gender model, or gender for the shipped one")
program.argument("data", "the data directory", type=Path)
program.argument("spk2gender", "the table to write")


def main(options: Namespace) -> None:
    if not isinstance(model := isogloss.load(options.model), GenderModel):
        raise InputError(f"{options.model} is not a gender model")
    write_text(options.spk2gender, format_pairs(model.speakers(DataDir.read(options.data), options.require_all)))


if __name__ == "__main__":
    program.run(main)
