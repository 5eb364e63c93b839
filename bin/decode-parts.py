#!/usr/bin/env python3
"""Write a script for each part of a split that runs your decoder, and print their number; or merge what they wrote."""

from argparse import Namespace
from pathlib import Path

from isogloss.asr.decoding import merge_transcripts, parts_of, write_scripts
from isogloss.io.program import Program

program = Program(__doc__)
program.argument("--word", "a word of the decoder's command; give it once for each", action="append", default=[])
program.option("merge", "", "merge these transcripts, such as {dir}/text, into DIRECTORY/text")
program.argument("split", "what split-by-accent.py wrote", type=Path)
program.argument("accent2model", "a table of accent and model", type=Path)
program.argument("directory", "where to write", type=Path)


def main(options: Namespace) -> None:
    parts = parts_of(options.split, options.accent2model, options.directory)
    if options.merge:
        merge_transcripts(parts, options.merge, options.directory / "text")
    else:
        write_scripts(parts, options.word)
        print(len(parts))


if __name__ == "__main__":
    program.run(main)
