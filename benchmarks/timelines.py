#!/usr/bin/env python3
"""Measure `segment gender` on programmes of speech and real music, `mixed` on calls, and both on a long file."""

import os
import shlex
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import soundfile
from harness import RATE, benchmark_program, confine, timed

import isogloss
from isogloss.arrays import Array
from isogloss.corpora.listing import list_corpus
from isogloss.installation import RESOURCES
from isogloss.io.audio import read_audio
from isogloss.report.tables import Table
from isogloss.speech.screening import Screened

sys.path.append(os.fspath(RESOURCES / "egs" / "speech-detector"))
from packaged_sounds import packaged_sounds

program = benchmark_program(__doc__)
program.option("use", "test", "the rows of egs/speech-detector/sounds.tsv to take music from", choices=("test", "tune"))
program.option("model", "gender", "the model")
program.option("hours", 3.0, "the length of the file that is timed; 0 leaves that out", minimum=0)
program.argument("sounds", "the packages that egs/speech-detector/run.sh unpacked", type=Path)

_PROGRAMMES, _TURNS, _CALLS = 8, 30, 100
_TICK = RATE // 100
PAUSE, MUSIC, NOTHING = -1, -2, -3  # besides the two genders


def _levelled(samples: Array, decibels: float = 0) -> Array:
    return samples * np.float32(0.05 * 10 ** (decibels / 20) / (samples.std() + 1))


def _turn(samples: Array, gender: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """2 to 20 s of a recording, and the truth at each tick. Its pauses are those that the clean recording shows."""
    length = min(len(samples), int(rng.uniform(2, 20) * RATE)) // _TICK * _TICK
    start = rng.integers(len(samples) - length + 1)
    spoken = Screened(samples, RATE).spoken
    places = np.minimum((start + np.arange(0, length, _TICK)) * len(spoken) // len(samples), len(spoken) - 1)
    return _levelled(samples[start : start + length]), np.where(spoken[places], gender, PAUSE)


def _programme(voices: Sequence[tuple[Array, int]], music: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """A third of the turns have music 15 dB under them, and a third have 3 to 15 s of music after them."""

    def excerpt(length: int, decibels: float) -> Array:
        return _levelled(music[(start := rng.integers(len(music) - length)) : start + length], decibels)

    parts = []
    for place in rng.choice(len(voices), _TURNS, replace=False):
        samples, truth = _turn(*voices[int(place)], rng)
        parts.append((samples + excerpt(len(samples), -15) * (rng.random() < 1 / 3), truth))
        if rng.random() < 1 / 3:
            parts.append((excerpt((ticks := int(rng.integers(300, 1500))) * _TICK, 0), np.full(ticks, MUSIC)))
    return np.hstack([samples for samples, _ in parts]), np.hstack([truth for _, truth in parts])


def _rows(options: Namespace) -> Iterator[tuple[str, float]]:
    model, rng = isogloss.load(options.model), np.random.default_rng(options.use == "test")
    data = list_corpus(options.corpus, task="gender")
    keys = rng.permutation(sorted(data.wav)[options.use == "test" :: 2])[:200]
    voices = [(read_audio(data.wav[key], RATE).samples, model.classes.index(data.utt2lang[key])) for key in keys]
    paths = [
        path for kind, own in packaged_sounds(options.sounds, options.use).items() if "music" in kind for path in own
    ]
    music = np.hstack([read_audio(path, RATE).samples[: 60 * RATE] for path in paths[:: 1 + len(paths) // 20]])
    programmes, found = [_programme(voices, music, rng) for _ in range(_PROGRAMMES)], []
    for samples, truth in programmes:
        found.append(np.full(len(truth), NOTHING))
        for each in model.segment(samples, RATE):
            found[-1][round(100 * each.start) : round(100 * each.end)] = model.classes.index(each.label)
    truth, said = np.hstack([truth for _, truth in programmes]), np.hstack(found)
    yield "minutes of programmes", len(truth) / 6000
    yield "speech given the right gender, %", 100 * float(np.mean((said == truth)[truth >= 0]))
    yield "speech given no class, %", 100 * float(np.mean(said[truth >= 0] < 0))
    yield "music called speech, %", 100 * float(np.mean(said[truth == MUSIC] >= 0))
    gaps = [
        abs(np.mean(own[own >= 0]) - np.mean(true[true >= 0])) for own, (_, true) in zip(found, programmes, strict=True)
    ]
    yield "error in a gender's share of a programme, mean points", 100 * float(np.mean(gaps))
    yield "the same, at worst", 100 * float(np.max(gaps))
    women, men = ([samples for samples, gender in voices if gender == each] for each in (0, 1))
    calls = [
        np.hstack([_levelled(one[: 10 * RATE]), _levelled(other[: 10 * RATE])])
        for one, other in zip(women[:_CALLS], men, strict=False)
    ]
    for name, clips in (("10 s of a woman and 10 s of a man", calls), ("one speaker", map(_levelled, women + men))):
        labels = [answer.label for answer in model.classify_many(clips, RATE)]
        yield f"called mixed: {name}, %", 100 * labels.count("mixed") / len(labels)
    if options.hours:
        with soundfile.SoundFile("long.wav", "w", RATE, 1, "PCM_16") as file:
            while file.frames < options.hours * 3600 * RATE:
                file.write(programmes[rng.integers(_PROGRAMMES)][0].clip(-1, 1))
            seconds = file.frames / RATE
        took = timed(shlex.join(["isogloss", "segment", options.model, "long.wav"]))
        yield f"{seconds / 3600:.1f} hours on one core, times real time", seconds / took.seconds
        yield "its peak memory, MB", took.peak_megabytes


def main(options: Namespace) -> None:
    options.sounds = options.sounds.resolve()
    confine(options, needs_kaldi=False)
    print(Table(("measure", "figure"), list(_rows(options))).markdown())


if __name__ == "__main__":
    program.run(main)
