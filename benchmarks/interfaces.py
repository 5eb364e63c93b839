#!/usr/bin/env python3
"""Time what a trained model does, through the isogloss command and through Python."""

import shlex
import sys
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from harness import RATE, benchmark_program, confine, in_process, show, some_speech, timed, write_clips, write_mp3

import isogloss
from isogloss.arrays import Array
from isogloss.inference.storage import SHIPPED
from isogloss.io.files import write_text
from isogloss.io.textgrid import format_textgrid

program = benchmark_program(__doc__)
program.option("clips", 1000, "clips of 3 s", minimum=1)
program.argument("models", "trained models, or accent or gender", nargs="+")


def write_inputs(speech: Array, clips: int) -> None:
    write_mp3("stereo.mp3", speech[: 30 * RATE])
    for name, count, seconds in (("one", 1, 5), ("reading", 1, 30), ("talk", 1, 600), ("hour", 1, 3600)):
        write_clips(name, speech, count, seconds)
    write_clips("clips", speech, clips, 3)
    tiers = {
        name: [(start, start + 9.0, "words") for start in range(first, 600, 20)]
        for name, first in (("a", 0), ("b", 10))
    }
    write_text("talk/00000.TextGrid", format_textgrid(tiers, 600))
    with soundfile.SoundFile("silence.flac", "w", 8000, 1) as silence:
        for _ in range(600):
            silence.write(np.zeros(60 * 8000, np.int16))


def commands(clips: int) -> dict[str, str]:
    """The model's name goes after the first word."""
    return {
        "`classify` one clip of 5 s": "classify one",
        "`classify` 30 s of 48 kHz stereo MP3": "classify stereo.mp3",
        f"`classify` {clips:,} clips of 3 s": "classify clips",
        "`classify` a file of an hour": "classify hour",
        "`classify` ten silent hours": "classify silence.flac",
        "`classify --by speaker`, a TextGrid of 10 minutes": "classify --by speaker talk/00000.TextGrid",
        "`segment` 30 s": "segment reading",
        "`segment` 10 minutes": "segment talk/00000.wav",
        "`embed` 30 s": "embed reading",
        "`embed` 10 minutes": "embed talk/00000.wav",
        "`explain` 30 s": "explain --overwrite reading/00000.wav",
        "`explain` 10 minutes": "explain --overwrite talk/00000.wav",
    }


def by_command(model: str, words: str) -> str:
    command, *rest = words.split()
    timing = timed(shlex.join([sys.executable, "-m", "isogloss", command, model, *rest]))
    return f"{timing.seconds:.2f} ({timing.peak_megabytes:.0f})"


def in_python(method: Callable[[Array, int], object], speech: Array) -> str:
    return f"{min(in_process(partial(method, speech[: 30 * RATE], RATE))[0] for _ in range(2)):.2f}"


def main(options: Namespace) -> None:
    models = [name if name in SHIPPED else str(Path(name).resolve()) for name in options.models]
    confine(options, needs_kaldi=False)
    loaded = list(map(isogloss.load, models))  # first, so that no download is timed
    write_inputs(speech := some_speech(options.corpus), options.clips)
    rows = [
        (title, *(by_command(model, words) for model in models)) for title, words in commands(options.clips).items()
    ]
    for method in ("classify", "segment", "embed", "explain"):
        rows.append((f"`{method}` 30 s in Python", *(in_python(getattr(model, method), speech) for model in loaded)))
    show(("seconds (peak MB)", *(Path(model.removesuffix("/model")).name for model in models)), rows)


if __name__ == "__main__":
    program.run(main)
