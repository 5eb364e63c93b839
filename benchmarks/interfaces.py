#!/usr/bin/env python3
"""Time classification through the command and through Python."""

import shlex
import sys
from argparse import Namespace
from pathlib import Path

from harness import RATE, benchmark_program, confine, in_process, show, some_speech, timed, write_clips, write_mp3

import isogloss

program = benchmark_program(__doc__)
program.option("clips", 20_000, "clips of 3 s", minimum=1)
program.argument("models", "trained models, or gender", nargs="+")


def main(options: Namespace) -> None:
    models = {name if name == "gender" else str(Path(name).resolve()): Path(name).resolve() for name in options.models}
    confine(options, needs_kaldi=False)
    speech = some_speech(options.corpus)
    write_mp3("stereo.mp3", speech[: 30 * RATE])
    for name, count, seconds in (
        ("one", 1, 2),
        ("readings", 100, 30),
        ("hours", 3, 3600),
        ("hour", 1, 3600),
        ("clips", options.clips, 3),
        ("few", 100, 3),
    ):
        write_clips(name, speech, count, seconds)
    rows = []
    for model, path in models.items():
        loaded = isogloss.load(model)
        cases = {
            "one 2 s clip": ("one", 2),
            "30 s of 48 kHz stereo MP3": ("stereo.mp3", 30),
        }
        if loaded.encoders:  # a hundred times slower, so it gets less
            cases |= {"one file of an hour": ("hour", 3600), "100 clips of 3 s": ("few", 300)}
        else:
            cases |= {
                "3 files of an hour": ("hours", 10_800),
                "100 files of 30 s": ("readings", 3000),
                f"{options.clips:,} clips of 3 s": ("clips", 3 * options.clips),
            }
        name = path.parent.name if path.name == "model" else path.name
        for title, (inputs, length) in cases.items():
            timing = timed(shlex.join([sys.executable, "-m", "isogloss", "classify", model, inputs]))
            rows.append(
                (name, title, timing.seconds, round(length / timing.seconds), str(round(timing.peak_megabytes)))
            )
        taken = min(in_process(lambda: loaded.classify(speech[: 30 * RATE], RATE))[0] for _ in range(2))  # noqa: B023
        rows.append((name, "a 30 s array in Python, model loaded", taken, round(30 / taken), ""))
    show(("model", "input", "seconds", "times real time", "peak MB"), rows, 2)


if __name__ == "__main__":
    program.run(main)
