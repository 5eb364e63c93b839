#!/usr/bin/env python3
"""Write what the gender classifiers need: MFCC, pitch, voicing, envelopes, and the envelopes of varied copies."""

from argparse import Namespace
from pathlib import Path

from isogloss.experiment.options import add_detector, add_kaldi, names
from isogloss.gender.encoded import Listener
from isogloss.gender.tables import compute_features
from isogloss.kaldi.data_dir import DataDir
from isogloss.kaldi.options import Program

program = Program(__doc__)
program.option("sample-rate", 16000, "the rate to compute MFCC and pitch at", minimum=8000)
program.option("clip-seconds", 0.0, "how much of each utterance to use; 0 is all", minimum=0)
program.option("band", "", "the edges to filter the audio to, in Hz, with a comma between")
program.option("copies", 0, "varied copies of each utterance", minimum=0)
program.option("seed", 0, "for the copies", minimum=0)
program.option("whisper", "", "layers of Whisper to pool into whisper.scp, with commas between")
program.option("exp", "", "the experiment that holds Whisper's weights")
add_kaldi(program)
add_detector(program)
program.argument("data", "the data directory", type=Path)
program.argument("directory", "where to write feats.scp, pitch.scp, vad.scp, envelopes.scp and copies.scp", type=Path)


def main(options: Namespace) -> None:
    compute_features(
        DataDir.read(options.data),
        options.directory.resolve(),
        options.sample_rate,
        options.clip_seconds,
        options.copies,
        options.seed,
        Listener(names(options.whisper), Path(options.exp)) if options.whisper else None,
        options.kaldi,
        options.speech_detector,
        list(map(float, names(options.band))),
    )


if __name__ == "__main__":
    program.run(main)
