#!/usr/bin/env python3
"""Write the detector's examples of one kind: each frame's log energies and, in a last column, whether it is speech."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import synthesis
from packaged_sounds import packaged_sounds
from synthesis import RATE

from isogloss.arrays import Array
from isogloss.corpora.folders import audio_files
from isogloss.features.augment import through_channel, through_codec
from isogloss.features.pitch import periodicity
from isogloss.features.recording import Recording, recipe_framing
from isogloss.io.audio import read_audio, resample
from isogloss.io.program import Program
from isogloss.io.tables import write_entries
from isogloss.speech.network import filter_bank
from isogloss.speech.regions import runs_holding, widened

_LONGEST_PIECE, _PIECES_A_TRACK = 15 * RATE, 8
_SHORTEST_PAUSE = 20  # frames


def _speech_frames(samples: Array) -> Array:
    """In a clip of clean speech: the bursts that Sohn's detector finds, if voiced, with the short gaps between them."""
    recording = Recording(samples, RATE)
    loud = recording.log_energy > np.percentile(recording.log_energy, 98) - 5
    voiced = loud & (periodicity(samples, recording.framing) > 0.7)
    bursts = runs_holding(recording.speech, voiced, 3) & widened(voiced, 12)
    return ~widened(~widened(bursts, _SHORTEST_PAUSE // 2), _SHORTEST_PAUSE // 2)


def _example(samples: Array, spoken: Array, speeds: float, rng: np.random.Generator) -> Array:
    """Speech and all else pass through the same rooms, codecs and rates, so that none of those is a cue."""
    rate, speed = int(rng.choice([8000, 8000, RATE])), np.exp(rng.uniform(-speeds, 1.3 * speeds))
    samples = resample(samples.astype(np.float32), RATE * speed, rate)
    samples *= 10000 / (abs(samples).max() + 1e-9)
    if rng.random() < 0.5:
        samples = through_channel(samples, rate, rng)
    if rate == 8000 and rng.random() < 0.4:
        samples = through_codec(samples, rate, rng)
    framing = recipe_framing(rate)
    energies = np.log(framing.spectra(samples, filter_bank(framing)) + 1e-3)
    places = (np.arange(len(energies)) * speed).round().astype(int).clip(max=len(spoken) - 1)
    return np.column_stack([energies, spoken[places]]).astype(np.float32)


def _speech(options: Namespace, rng: np.random.Generator) -> Iterator[Array]:
    real = (read_audio(path, RATE).samples for path in audio_files(options.source))
    for clips in (real, (synthesis.synthetic_speech(rng) for _ in range(80))):
        for samples in clips:
            if (spoken := _speech_frames(samples)).any():
                yield _example(samples, spoken, 0.03, rng)
                yield _example(synthesis.whispered(samples, rng) if rng.random() < 0.06 else samples, spoken, 0.2, rng)
                yield _example(samples, spoken, 0.2, rng)


def _packaged(options: Namespace, rng: np.random.Generator) -> Iterator[Array]:
    for path in packaged_sounds(options.source, "train")[options.kind]:
        samples = read_audio(path, RATE).samples
        starts = np.arange(0, len(samples), _LONGEST_PIECE)
        for start in np.resize(rng.permutation(starts), _PIECES_A_TRACK * 2 if options.kind == "music" else 3):
            yield _example(np.pad(samples[start : start + _LONGEST_PIECE], RATE // 10), np.zeros(1), 0.35, rng)


def _synthesised(options: Namespace, rng: np.random.Generator) -> Iterator[Array]:
    for _ in range(900):
        played = synthesis.instrument(options.source, rng)
        for samples in (played, played, synthesis.tones(rng), synthesis.tones(rng), synthesis.noise(rng)):
            yield _example(samples, np.zeros(1), 0.2, rng)


KINDS: dict[str, Callable[[Namespace, np.random.Generator], Iterator[Array]]] = {
    "speech": _speech,
    "music": _packaged,
    "effects": _packaged,
    "synthesised": _synthesised,
}

program = Program(__doc__)
program.argument("kind", "the kind of sound", choices=list(KINDS))
program.argument("source", "a folder of speech, the unpacked packages, or a SoundFont", type=Path)
program.argument("wspecifier", "the examples")


def main(options: Namespace) -> None:
    examples = KINDS[options.kind](options, np.random.default_rng(list(KINDS).index(options.kind)))
    write_entries(options.wspecifier, ((f"{options.kind}{number}", each) for number, each in enumerate(examples)))


if __name__ == "__main__":
    program.run(main)
