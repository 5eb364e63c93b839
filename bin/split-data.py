#!/usr/bin/env python3
"""Share out a data directory's audio as DIRECTORY/1 and up, and print how many shards there are."""

from argparse import Namespace
from pathlib import Path

from isogloss.corpora.shards import write_shards
from isogloss.io.program import Program

program = Program(__doc__)
program.argument(
    "data", "the data directory; with an utt2dur, a shard is half an hour, and else 1,000 recordings", type=Path
)
program.argument("directory", "where to write", type=Path)


def main(options: Namespace) -> None:
    print(write_shards(options.data, options.directory))


if __name__ == "__main__":
    program.run(main)
