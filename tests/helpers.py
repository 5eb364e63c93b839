"""Running the product as a user does, and small corpora to run it on."""

import csv
import hashlib
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import soundfile

from isogloss.io.audio import FULL_SCALE, read_audio

ROOT = Path(__file__).resolve().parent.parent
DEMO = ROOT / "egs/demo/corpus"
SHARED = ROOT.parent / "shared/data"
SMALL = ["--systems", "sdc-13-20/ubm-16-1/ivector-8/lnorm/rlda/ldc", "--protocols", "full", "--ga-resamples", "0"]
ENVIRONMENT = os.environ | {
    "ISOGLOSS_PYTHON": sys.executable,
    "PYTHONPATH": str(ROOT),
    "ISOGLOSS_CACHE": "",
    "PATH": os.pathsep.join(
        [str(ROOT / "bin"), str(ROOT / "utils"), os.path.dirname(sys.executable), os.environ["PATH"]]
    ),
}


class Utterances(list):
    """Frames in memory, with the methods that a recipe's frames on disk have."""

    def subset(self, places):
        return Utterances(self[place] for place in places)

    def spread(self, most):
        return self

    def map(self, function):
        return map(function, self)


def need(present, reason):
    """Skips for a user who lacks something. CI has everything, so there it fails."""
    if not present:
        (pytest.fail if os.environ.get("ISOGLOSS_TEST_EVERYTHING") else pytest.skip)(reason)


def run(*words, cwd=None, ok=True, env=None):
    done = subprocess.run(
        list(map(str, words)), cwd=cwd, env=ENVIRONMENT | (env or {}), capture_output=True, text=True, timeout=600
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert (done.returncode == 0) == ok, f"status {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def shell(script, cwd, ok=True):
    return run("bash", "-e", "-o", "pipefail", "-c", script, cwd=cwd, ok=ok)


def command(*words, **more):
    return run(sys.executable, "-m", "isogloss", *words, **more)


def recipe(exp, *words, name="demo", **more):
    return run(ROOT / "egs" / name / "run.sh", "--exp", exp, *words, **more)


def demo_rows(accents=("american", "caribbean", "scottish"), speakers=6):
    """Rows of the demo corpus with absolute paths, and folds that every accent is spread over."""
    with (DEMO / "labels.csv").open() as sheet:
        rows = list(csv.DictReader(sheet))
    return [
        row | {"path": str(DEMO / row["path"]), "fold": str(place % 3 + 1)}
        for accent in accents
        for place, row in enumerate([row for row in rows if row["accent"] == accent][:speakers])
    ]


def real_clips(corpus, count):
    """One clip each of some speakers, as rows of a sheet."""
    need((SHARED / corpus).is_dir(), f"this needs real speech, in {SHARED / corpus}")
    with (SHARED / corpus / "labels.csv").open(encoding="utf-8") as sheet:
        rows = {row["speaker"]: row | {"path": str(SHARED / corpus / row["path"])} for row in csv.DictReader(sheet)}
    return list(rows.values())[:: len(rows) // count][:count]


def write_sheet(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as sheet:
        writer = csv.DictWriter(sheet, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


@cache
def speech(number=1, rate=16000):
    """One of the demo's recordings, as 16-bit samples."""
    return (
        read_audio(DEMO / f"audio/synthetic{number:03d}.opus", rate)
        .samples.clip(-FULL_SCALE, FULL_SCALE - 1)
        .astype(np.int16)
    )


def write_audio(path, samples, rate=16000, **more):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, **more)
    return path


def pairs(path):
    return dict(line.split(None, 1) for line in Path(path).read_text().splitlines())


def table(path):
    with Path(path).open(encoding="utf-8", newline="") as sheet:
        return list(csv.DictReader(sheet, delimiter="\t"))


def checksums(root, pattern="*"):
    return {
        str(path.relative_to(root)): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in root.rglob(pattern)
        if path.is_file()
    }


def time_stamps(root):
    return {str(path.relative_to(root)): path.stat().st_mtime_ns for path in root.rglob("*") if path.is_file()}


def kaldi_present():
    return shutil.which("ivector-extract") is not None


def shorten_sphere(samples):
    """A SPHERE file in shorten version 2, using only its first-difference predictor."""

    def rice(value, bits):
        return "0" * (value >> bits) + "1" + (format(value & ((1 << bits) - 1), f"0{bits}b") if bits else "")

    def whole(value):
        return rice(value.bit_length(), 2) + rice(value, value.bit_length())

    # 16-bit little-endian, one channel, blocks of 256, no LPC, no running mean, no bytes skipped.
    bits = [whole(value) for value in (5, 1, 256, 0, 0, 0)]
    for block in np.diff(samples.astype(int), prepend=0).reshape(-1, 256):
        bits += [
            rice(1, 2),
            rice(9, 3),
            *(rice(2 * step if step >= 0 else -2 * step - 1, 10) for step in block.tolist()),
        ]
    stream = "".join(bits) + rice(4, 2)
    stream += "0" * (-len(stream) % 32)
    header = (
        f"NIST_1A\n   1024\nchannel_count -i 1\nsample_count -i {len(samples)}\nsample_rate -i 16000\nsample_n_bytes "
        "-i 2\n"
        "sample_byte_format -s2 01\nsample_coding -s26 pcm,embedded-shorten-v2.00\nend_head\n"
    )
    return header.encode().ljust(1024) + b"ajkg\2" + int(stream, 2).to_bytes(len(stream) // 8, "big")
