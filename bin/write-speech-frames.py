#!/usr/bin/env python3
"""Write the speech frames that enter a link, after any frame transforms in its chain."""

from argparse import Namespace

from isogloss.io.program import Program
from isogloss.io.tables import write_entries
from isogloss.stages.options import (
    add_training,
)
from isogloss.stages.training import speech_of
from isogloss.stages.utterances import Utterances

program = Program(__doc__)
add_training(program)
program.argument("chain", "such as fbank-40/vtln/cepstra-10/cmvn/ubm-256")
program.argument("wspecifier", "where to write them")


def main(options: Namespace) -> None:
    data = Utterances(options.data)
    node = data.tree([options.chain]).ends[0].frames
    options.models.load(node.lineage)
    write_entries(options.wspecifier, speech_of(data.for_training(node), options.models, node))


if __name__ == "__main__":
    program.run(main)
