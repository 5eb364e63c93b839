#!/usr/bin/env python3
"""Measure the speech detector beside Silero VAD, on sounds and speakers that it was not trained on."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from harness import RATE, in_process, show

import isogloss
from isogloss.arrays import Array
from isogloss.corpora.folders import audio_files
from isogloss.installation import RESOURCES
from isogloss.io.audio import FULL_SCALE, read_audio
from isogloss.io.program import Program
from isogloss.speech.screening import Screened

sys.path.append(os.fspath(RESOURCES / "egs" / "speech-detector"))
from packaged_sounds import packaged_sounds

_LONGEST_SECONDS = 120

program = Program(__doc__)
program.option("use", "test", "the rows of egs/speech-detector/sounds.tsv to measure on", choices=("test", "tune"))
program.option("silero", "", "silero_vad.onnx, from the wheel of silero-vad")
program.option("model", "gender", "the model whose labels should not change")
program.argument("sounds", "the packages that egs/speech-detector/run.sh unpacked", type=Path)
program.argument("speech", "a folder of clips that all hold speech", type=Path)

Detector = Callable[[Array], Array]  # from samples to a decision for each of its own frames


def ours(samples: Array) -> Array:
    return Screened(samples, RATE).spoken


def silero(path: str) -> Detector:
    """Frame by frame, at its makers' threshold, and as they do without bursts under a quarter of a second."""
    import onnxruntime

    from isogloss.speech.regions import runs_holding

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)

    def detect(samples: Array) -> Array:
        padded, found = np.pad(samples / FULL_SCALE, (64, 512)), []
        feed = {"state": np.zeros((2, 1, 128), np.float32), "sr": np.array(RATE)}
        for start in range(0, len(samples), 512):
            probability, feed["state"] = session.run(None, feed | {"input": padded[None, start : start + 576]})
            found.append(probability.item())
        return runs_holding(np.array(found) > 0.5, np.array(found) > 0.5, 8)

    return detect


def _level(samples: Array) -> float:
    return float(samples.std()) + 1e-9


def _ten_seconds(sound: Array, rng: np.random.Generator) -> Array:
    return np.resize(sound[rng.integers(max(1, len(sound) - 10 * RATE)) :], 10 * RATE)


def _with_sounds(clips: Sequence[Array], sounds: Sequence[Array], place: str) -> Iterator[Array]:
    """Beside the voice the sound is from 10 dB softer to 10 dB louder. Under it, it is 15 dB softer."""
    rng = np.random.default_rng(0)
    for clip in clips:
        sound = _ten_seconds(sounds[int(rng.integers(len(sounds)))], rng)
        sound = sound * _level(clip) / _level(sound) * 10 ** ((-15 if place == "under" else rng.uniform(-10, 10)) / 20)
        if place == "under":
            yield clip + np.resize(sound, len(clip))
        else:
            yield np.concatenate([sound, clip] if rng.random() < 0.5 else [clip, sound])


def main(options: Namespace) -> None:
    detectors = {"isogloss": ours} | ({"Silero": silero(options.silero)} if options.silero else {})
    model, clips = (
        isogloss.load(options.model),
        [read_audio(path, RATE).samples for path in audio_files(options.speech)],
    )
    sounds = {
        kind: [read_audio(path, RATE).samples[: _LONGEST_SECONDS * RATE] for path in paths]
        for kind, paths in packaged_sounds(options.sounds, options.use).items()
    }

    def labels(recordings: Sequence[Array] | Iterator[Array]) -> Array:
        return np.array([model.classify(samples / FULL_SCALE, RATE).label for samples in recordings])

    def share(own: list[Array], detect: Detector) -> float:
        return float(100 * np.concatenate([detect(samples) for samples in own]).mean())

    clean = labels(clips)
    rows = [
        (
            kind,
            len(own),
            sum(map(len, own)) / RATE / 60,
            *(share(own, detect) for detect in detectors.values()),
            int((labels(own) != "no-speech").sum()),
            float(100 * np.mean(labels(_with_sounds(clips, own, "beside")) != clean)),
            float(100 * np.mean(labels(_with_sounds(clips, own, "under")) == "no-speech")),
        )
        for kind, own in sounds.items()
    ]
    called = [f"% called speech, {name}" for name in detectors]
    effects = ("files given a label", "% of labels changed by 10 s of it", "% of clips lost over it")
    show(("sound", "files", "minutes", *called, *effects), rows, 2)

    def lost(detect: Detector) -> int:
        return sum(not detect(clip).any() for clip in clips)

    timed = {name: in_process(partial(lost, detect)) for name, detect in detectors.items()}
    seconds = sum(map(len, clips)) / RATE
    rows_of_speech = [(name, count, round(seconds / taken)) for name, (taken, count) in timed.items()]
    show(("detector", f"of {len(clips)} clips, those with no speech", "times real time"), rows_of_speech)


if __name__ == "__main__":
    program.run(main)
