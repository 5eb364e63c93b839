#!/usr/bin/env python3
"""Recognise the words in a data directory with PocketSphinx, and write them to DIRECTORY/text."""

from argparse import Namespace
from pathlib import Path

from isogloss.asr.sphinx import decode, decode_adapted_to_speaker
from isogloss.errors import InputError
from isogloss.io.data_dir import DataDir
from isogloss.io.files import write_text
from isogloss.io.program import Program
from isogloss.io.text_tables import format_pairs, read_pairs

program = Program(__doc__)
program.option("first-pass", "", "an earlier decoding's text, from which to adapt to each speaker first")
program.argument("model", "the acoustic model's directory", type=Path)
program.argument("data", "the data directory", type=Path)
program.argument("directory", "where to write", type=Path)


def main(options: Namespace) -> None:
    if options.directory.resolve() == options.data.resolve():
        raise InputError(
            f"the words would replace the transcripts in {options.data / 'text'}: write to another directory"
        )
    data = DataDir.read(options.data)
    if options.first_pass:
        words = decode_adapted_to_speaker(options.model, data, read_pairs(Path(options.first_pass), allow_empty=True))
    else:
        words = decode(options.model, data)
    write_text(options.directory / "text", format_pairs(words))


if __name__ == "__main__":
    program.run(main)
