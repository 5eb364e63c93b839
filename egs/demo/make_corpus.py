#!/usr/bin/env python3
"""Make the demo's synthetic corpus with espeak-ng: several of its English accents, each in many voices."""

import csv
import io
import random
import subprocess
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from isogloss.arrays import Array
from isogloss.io.audio import FULL_SCALE, read_audio
from isogloss.io.program import Program

ACCENTS = {
    "american": "en-us",
    "caribbean": "en-029",
    "english": "en-gb-x-rp",
    "lancashire": "en-gb-x-gbclan",
    "scottish": "en-gb-scotland",
}
VARIANTS = {"m": ["m1", "m2", "m3", "m4", "m5", "m6", "m7"], "f": ["f1", "f2", "f3", "f4", "f5"]}
SENTENCES = [
    "Her father parked the car near the harbour after dark.",
    "We thought the bath water was rather too hot.",
    "A good cook would never put butter in the soup.",
    "The nurse walked home alone through the rain and snow.",
    "Thirty boys were dancing on the grass in the square.",
    "My brother brought a cup of coffee to the north tower.",
    "Nobody knows how long the goat has been out of the house.",
    "They made a date to go sailing on Tuesday morning.",
    "That little bird can't find its way down the path.",
    "Please tie the white boat to the post by the shore.",
    "Our daughter laughed at the story about the poor bear.",
    "Half of the class stayed late to write a short letter.",
]

program = Program(__doc__)
program.option("voices", 18, "speakers for each accent", minimum=1)
program.option("abi1", False, "write three passages a speaker at 22.05 kHz, in the folders and file names of ABI-1")
program.argument("directory", "where to write the corpus", type=Path)


@dataclass(frozen=True)
class Voice:
    name: str
    pitch: int
    speed: int
    stretch: float  # playing at another rate moves the formants too, which gives each voice its own vocal tract

    def say(self, text: str, rate: int, rng: random.Random) -> Array:
        command = ["espeak-ng", "-v", self.name, "-p", str(self.pitch), "-s", str(self.speed), "--stdout", text]
        wave = subprocess.run(command, capture_output=True, check=True).stdout
        samples = np.pad(read_audio(io.BytesIO(wave), round(rate * self.stretch)).samples / FULL_SCALE, rate // 3)
        noise = np.random.default_rng(rng.getrandbits(32)).standard_normal(len(samples))
        return 0.6 * samples + rng.uniform(0.0005, 0.002) * noise


def write_passages(folder: Path, voice: Voice, rng: random.Random) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for number, letter in enumerate("abc"):
        soundfile.write(
            folder / f"shortpassage{letter}_CT.wav", voice.say(" ".join(SENTENCES[number::6]), 22050, rng), 22050
        )


def main(options: Namespace) -> None:
    rng = random.Random(0)
    rows = [("path", "speaker", "accent", "gender", "text")]
    for number in range(options.voices * len(ACCENTS)):
        accent, gender = list(ACCENTS)[number % len(ACCENTS)], "mf"[number // len(ACCENTS) % 2]
        speaker, text = f"synthetic{number + 1:03d}", " ".join(rng.sample(SENTENCES, 3))
        name = f"{ACCENTS[accent]}+{rng.choice(VARIANTS[gender])}"
        voice = Voice(name, rng.randint(30, 70), rng.randint(145, 185), rng.uniform(0.94, 1.06))
        if options.abi1:
            write_passages(
                options.directory / "accents" / f"{accent[:3]}_001" / {"m": "male", "f": "female"}[gender] / speaker,
                voice,
                rng,
            )
            continue
        path = options.directory / "audio" / f"{speaker}.opus"
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, voice.say(text, 16000, rng), 16000, "OPUS", format="OGG", compression_level=0.94)
        rows.append((f"audio/{path.name}", speaker, accent, gender, text))
    if not options.abi1:
        with (options.directory / "labels.csv").open("w", newline="") as sheet:
            csv.writer(sheet, lineterminator="\n").writerows(rows)


if __name__ == "__main__":
    program.run(main)
