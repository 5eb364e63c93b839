#!/usr/bin/env python3
"""Choose each utterance's warp factor under a trained vtln, for all the links after it to use."""

from argparse import Namespace

from isogloss.io.program import Program
from isogloss.stages.options import (
    add_training,
)
from isogloss.stages.training import choose_warps
from isogloss.stages.utterances import Utterances

program = Program(__doc__)
add_training(program, "to choose for too")
program.argument("chain", "such as fbank-40/vtln")


def main(options: Namespace) -> None:
    choose_warps(list(map(Utterances, [options.data, *options.test])), options.models, options.chain)


if __name__ == "__main__":
    program.run(main)
