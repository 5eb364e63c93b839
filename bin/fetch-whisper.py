#!/usr/bin/env python3
"""Store the first layers of a Whisper encoder, from Hugging Face or from a folder, with their revision."""

from argparse import Namespace
from pathlib import Path

from isogloss.kaldi.options import Program
from isogloss.whisper.weights import DEPTHS, store_encoder

program = Program(__doc__)
program.option("layers", 1, "the layers to keep", minimum=1)
program.option("folder", "", "a folder with config.json and model.safetensors, in place of a download")
program.argument("size", f"one of {', '.join(DEPTHS)}", choices=list(DEPTHS), metavar="size")
program.argument("directory", "where to write", type=Path)


def main(options: Namespace) -> None:
    store_encoder(options.size, options.folder, options.layers, options.directory)


if __name__ == "__main__":
    program.run(main)
