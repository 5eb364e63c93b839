#!/usr/bin/env python3
"""Time the shipped gender model, and see what it loses when Praat moves each voice's pitch towards the other gender.

Praat keeps the formants, and shares no code with the shift that the model trained on: pip install praat-parselmouth.
"""

import shlex
import sys
from argparse import Namespace
from pathlib import Path

import numpy as np
from harness import benchmark_program, confine, timed

import isogloss
from isogloss.arrays import Array
from isogloss.corpora.listing import list_corpus
from isogloss.evaluation.metrics import balanced_accuracy
from isogloss.io.audio import FULL_SCALE, read_audio
from isogloss.report.tables import Table

RATE, SECONDS, SEMITONES = 8000, 6, 3

program = benchmark_program(__doc__)
program.argument("more", "further corpora", type=lambda text: Path(text).resolve(), nargs="*")


def disguised(samples: Array, gender: str) -> Array:
    from parselmouth import Sound
    from parselmouth.praat import call

    manipulation = call(Sound(samples.astype(float), RATE), "To Manipulation", 0.01, 60, 500)
    tier = call(manipulation, "Extract pitch tier")
    call(tier, "Multiply frequencies", 0, SECONDS, 2 ** ((SEMITONES if gender == "m" else -SEMITONES) / 12))
    call([tier, manipulation], "Replace pitch tier")
    return call(manipulation, "Get resynthesis (overlap-add)").values[0]


def main(options: Namespace) -> None:
    confine(options, needs_kaldi=False)
    model, rows = isogloss.load("gender"), []
    classify = shlex.join([sys.executable, "-m", "isogloss", "classify", "gender"])
    for corpus in (options.corpus, *options.more):
        data = list_corpus(corpus, task="gender")
        seconds, correct = 0.0, []
        for key, location in data.wav.items():
            audio, gender = read_audio(location, RATE), data.utt2lang[key]
            clip, seconds = audio.samples[: SECONDS * RATE] / FULL_SCALE, seconds + audio.seconds
            correct.append(
                [model.classify(samples, RATE).label == gender for samples in (clip, disguised(clip, gender))]
            )
        truth = np.searchsorted(model.classes, [data.utt2lang[key] for key in data.wav])
        plain, shifted = balanced_accuracy(np.transpose(correct), truth).tolist()
        files = list(data.wav.values())
        cold, batch = (timed(f"{classify} {shlex.join(some)}").seconds for some in (files[:1], files))
        rows.append((corpus.name, plain, shifted, plain - shifted, f"{cold:.2f}", round(seconds / batch)))
    header = (
        "corpus",
        "balanced %",
        f"shifted {SEMITONES} semitones",
        "loss",
        "one file, cold, s",
        "all files, times real time",
    )
    print(Table(header, rows).markdown())


if __name__ == "__main__":
    program.run(main)
