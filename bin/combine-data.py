#!/usr/bin/env python3
"""Join the data directories of several corpora into one, with a spk2corpus."""

from argparse import Namespace
from pathlib import Path

from isogloss.corpora.combining import combined
from isogloss.corpora.listing import class_words, with_classes
from isogloss.io.data_dir import DataDir
from isogloss.io.program import Program, names

program = Program(__doc__)
program.option("label", "accent", "what the classes are")
program.option("classes", "", "the classes to keep; each may be in only some of the corpora")
program.argument(
    "--part",
    "a corpus's path, which names it, and its data directory; give it once for each",
    nargs=2,
    action="append",
    required=True,
    metavar=("CORPUS", "DATA"),
)
program.argument("data", "the data directory to write", type=Path)


def main(options: Namespace) -> None:
    paths, parts = zip(*options.part, strict=True)
    data = combined(paths, [DataDir.read(Path(part)) for part in parts], options.label)
    with_classes(data, class_words(names(options.classes))).write(options.data)


if __name__ == "__main__":
    program.run(main)
