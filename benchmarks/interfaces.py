#!/usr/bin/env python3
"""Time classification through the command and through Python, and the genetic algorithm at its published size."""

import shlex
import sys
import time
from argparse import Namespace
from pathlib import Path

import numpy as np
import soundfile
from harness import benchmark_program, confine, timed

import isogloss
from isogloss.audio import FULL_SCALE, read_audio
from isogloss.corpora.listing import list_corpus
from isogloss.evaluation.metrics import accuracy_weights
from isogloss.fusion.ballots import Fitness, cast
from isogloss.fusion.genetic import evolve
from isogloss.report.tables import Table

_BATCH = 100

program = benchmark_program(__doc__)
program.argument("model", "a model trained on that corpus", type=lambda text: Path(text).resolve())


def ga_seconds(systems: int, population: int, generations: int) -> float:
    """On random votes for 570 utterances of 14 classes, as in one rotation of ABI-1. No utterance can be skipped."""
    rng = np.random.default_rng(0)
    truth = rng.integers(14, size=570)
    ballots = cast(rng.normal(size=(systems, 570, 14)) + np.eye(14)[truth], "vote", np.ones(systems))
    started = time.perf_counter()
    evolve(Fitness(ballots, truth, accuracy_weights(truth, balanced=False)), systems, population, generations, seed=0)
    return time.perf_counter() - started


def main(options: Namespace) -> None:
    confine(options, needs_kaldi=False)
    files = list(list_corpus(options.corpus).wav.values())[:_BATCH]
    speech = np.concatenate([read_audio(file, 16000).samples for file in files]) / FULL_SCALE
    soundfile.write("30s.wav", speech[: 30 * 16000], 16000)
    soundfile.write("hour.wav", np.resize(speech, 3600 * 16000), 16000)
    soundfile.write("30s.mp3", np.column_stack([read_audio("30s.wav", 48000).samples / FULL_SCALE] * 2), 48000)
    clips = np.array_split(speech[: 300 * 3 * 16000], 300)
    for number, clip in enumerate(clips):
        Path("clips").mkdir(exist_ok=True)
        soundfile.write(f"clips/{number}.wav", clip, 16000)
    classify = shlex.join([sys.executable, "-m", "isogloss", "classify", str(options.model)])
    cases = {
        "one 30 s WAV, from a cold start": ("30s.wav", 30),
        "one 30 s MP3, 48 kHz stereo, from a cold start": ("30s.mp3", 30),
        f"{len(files)} of the corpus's files": (shlex.join(files), len(speech) / 16000),
        "300 clips of 3 s": ("clips", sum(map(len, clips)) / 16000),
        "one hour in one 16 kHz WAV": ("hour.wav", 3600),
    }
    rows: list[tuple[object, ...]] = []
    for title, (inputs, seconds) in cases.items():
        timing = timed(f"{classify} {inputs}")
        rows.append((title, timing.seconds, round(seconds / timing.seconds), round(timing.peak_megabytes)))
    model = isogloss.load(options.model)
    model.classify("30s.wav")
    started = time.perf_counter()
    model.classify(speech[: 30 * 16000], 16000)
    taken = time.perf_counter() - started
    rows.append(("a 30 s array in Python, model loaded", taken, round(30 / taken), ""))
    rows.append(("the GA: 140 systems, 10,000 individuals, 200 generations", ga_seconds(140, 10_000, 200), "", ""))
    print(Table(("task", "seconds", "times real time", "peak MB"), rows, decimals=2).markdown())


if __name__ == "__main__":
    program.run(main)
