#!/usr/bin/env python3
"""Guess male or female for each speaker of a data directory, from all their utterances."""

from argparse import Namespace
from pathlib import Path

import isogloss
from isogloss.errors import InputError, some_of
from isogloss.inference.speakers import classify_speakers
from isogloss.io.data_dir import DataDir
from isogloss.io.files import write_text
from isogloss.io.program import Program
from isogloss.io.text_tables import format_pairs

program = Program(__doc__)
program.option("require-all", True, "refuse a speaker with no usable speech; if false, leave them out")
program.argument("model", "a gender model, or gender for the shipped one")
program.argument("data", "the data directory", type=Path)
program.argument("spk2gender", "the table to write")


def main(options: Namespace) -> None:
    if (model := isogloss.load(options.model)).task != "gender":
        raise InputError(f"{options.model} is not a gender model")
    genders = classify_speakers(model, data := DataDir.read(options.data))
    if options.require_all and (unheard := set(data.utt2spk.values()) - genders.keys()):
        raise InputError(
            f"there is no usable speech of {some_of(sorted(unheard))}, and spk2gender must cover everyone: "
            "mend or remove their utterances"
        )
    write_text(options.spk2gender, format_pairs(genders))


if __name__ == "__main__":
    program.run(main)
