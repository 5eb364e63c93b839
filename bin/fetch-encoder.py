#!/usr/bin/env python3
"""Store what some front ends need of their pretrained encoder, so that no later job needs the network."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from isogloss.encoders.cache import cache_folder, prune
from isogloss.io.program import Program
from isogloss.links.chain import Tree

program = Program(__doc__)
program.option("folder", "", "a folder of the encoder's weights, in place of a download")
program.option("prepare", False, "only download the weights, if they will be needed, and prune the cache of encodings")
program.argument("encoders", "where to write", type=Path)
program.argument("front_ends", "front ends on one encoder, such as whisper-base-4", nargs="+")


def main(options: Namespace) -> None:
    links: list[Any] = [node.link for node in Tree(options.front_ends, 16000).ends]
    if not options.prepare:
        return links[0].fetch_encoder(links, options.folder, options.encoders)
    if not options.folder and not (options.encoders / links[0].pretrained).is_dir():
        links[0].download_encoder()
    if cache := cache_folder():
        prune(cache)


if __name__ == "__main__":
    program.run(main)
