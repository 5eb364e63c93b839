#!/usr/bin/env python3
"""Adapt a PocketSphinx acoustic model to a data directory and its transcripts, by MLLR and then MAP."""

from argparse import Namespace
from pathlib import Path

from isogloss.asr.sphinx import adapt
from isogloss.io.data_dir import DataDir
from isogloss.io.program import Program

program = Program(__doc__)
program.argument("model", "the model to start from, as sphinx-copy-model.py writes it", type=Path)
program.argument("data", "the data directory, with a text file", type=Path)
program.argument("adapted", "the directory to write", type=Path)


def main(options: Namespace) -> None:
    adapt(options.model, DataDir.read(options.data), options.adapted)


if __name__ == "__main__":
    program.run(main)
