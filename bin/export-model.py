#!/usr/bin/env python3
"""Write the model: the chosen systems as trained on all speakers, and their calibration. It is tried on audio first."""

from argparse import Namespace
from pathlib import Path

from isogloss.io.program import Program
from isogloss.stages.export import export_model
from isogloss.stages.options import (
    add_hearing,
    add_training,
    add_vectors,
    hearing_from,
    vectors_from,
)
from isogloss.stages.utterances import Utterances

program = Program(__doc__)
program.option("label", "accent", "what the classes are")
program.option("bandwidth", 0.0, "how high the training audio's sound reaches, in Hz", minimum=0)
program.option("keep-encoder", True, "put a pretrained encoder's weights in the model; without, it downloads them")
add_hearing(program)
add_vectors(program)
add_training(program)
program.argument("fusion", "the lists and selections, such as exp/fusion", type=Path)
program.argument("model", "the directory to write", type=Path)


def main(options: Namespace) -> None:
    data, vectors, hearing = Utterances(options.data), vectors_from(options), hearing_from(options)
    export_model(
        options.label,
        data,
        vectors,
        options.fusion,
        hearing,
        options.bandwidth,
        Path(options.encoders),
        options.model,
        options.keep_encoder,
    )


if __name__ == "__main__":
    program.run(main)
