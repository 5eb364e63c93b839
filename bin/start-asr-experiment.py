#!/usr/bin/env python3
"""Store a recogniser run's settings in its experiment directory, and check that the recogniser is installed."""

from argparse import Namespace

from isogloss.asr.experiment import AsrSettings
from isogloss.asr.sphinx import require_recogniser
from isogloss.corpora.entries import label
from isogloss.experiment.driver import start
from isogloss.experiment.options import add_start, common_from, sizes
from isogloss.kaldi.options import Program

program = Program(__doc__)
add_start(program, folds=3)
program.option("test-speakers", 5, "the speakers of each accent to test on", minimum=1)
program.option("adapt-speakers", 20, "the most speakers to adapt each accent's model on", minimum=1)
program.option("standard-accent", "", "the accent of the control, B1")
program.option("seconds", "43", "the seconds of speech to identify the accent from")
program.option("min-probability", 0.0, "under this, a speaker gets the unadapted model", minimum=0)


def main(options: Namespace) -> None:
    require_recogniser()
    settings = AsrSettings(
        test_speakers=options.test_speakers,
        adapt_speakers=options.adapt_speakers,
        standard_accent=label(options.standard_accent),
        seconds=sizes(options.seconds or "43")[::-1],
        min_probability=options.min_probability,
        **common_from(options),
    )
    start(options.exp, settings, options.stage)


if __name__ == "__main__":
    program.run(main)
