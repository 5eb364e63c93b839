#!/usr/bin/env python3
"""Store a gender run's settings in its experiment directory, and check that it may start from the stage asked for."""

from argparse import Namespace

from isogloss.experiment.driver import start
from isogloss.experiment.options import add_start, common_from, names, sizes
from isogloss.gender.encoded import whisper_nodes
from isogloss.gender.settings import GenderSettings
from isogloss.kaldi.options import Program

program = Program(__doc__)
add_start(program, folds=5)
program.option("centroids", "16", "the codebook sizes")
program.option("components", "4", "the sizes of the pitch GMMs")
program.option("train-speakers", 100, "the most speakers of each gender for the classifiers of the thesis", minimum=1)
program.option("copies", 10, "varied copies of each training utterance", minimum=0)
program.option("clip-seconds", 0.0, "how much of each utterance to use; 0 is all", minimum=0)
program.option("whisper", "", "layers of Whisper for a further classifier, such as whisper-base-1")


def main(options: Namespace) -> None:
    settings = GenderSettings(
        centroids=sizes(options.centroids),
        components=sizes(options.components),
        train_speakers=options.train_speakers,
        copies=options.copies,
        clip_seconds=options.clip_seconds,
        whisper=[node.name for node in whisper_nodes(names(options.whisper))],
        **common_from(options),
    )
    start(options.exp, settings, options.stage)


if __name__ == "__main__":
    program.run(main)
