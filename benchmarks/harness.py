"""What the benchmarks share: their audio, and timing a command as a user would run it."""

import compileall
import os
import platform
import shutil
import subprocess
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import soundfile

from isogloss.arrays import Array
from isogloss.corpora.listing import list_corpus
from isogloss.errors import InputError
from isogloss.evaluation.folds import deal
from isogloss.installation import PACKAGE, RESOURCES
from isogloss.io.audio import FULL_SCALE, read_audio, resample
from isogloss.io.files import write_text
from isogloss.io.program import Program
from isogloss.io.text_tables import format_pairs
from isogloss.report.tables import Table

Result = TypeVar("Result")

RATE = 16000
_SLOWED_RATE = 17600  # written as 16 kHz, this is a copy 10% slower


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_megabytes: float


def benchmark_program(description: str | None) -> Program:
    program = Program(description)
    program.option("core", 0, "the first of the cores that every command is confined to", minimum=0)
    program.argument("corpus", "any corpus that a recipe takes", type=Path)
    program.argument("work", "a scratch directory", type=Path)
    return program


def confine(options: Namespace, needs_kaldi: bool = True, cores: int = 1) -> None:
    """The same cores and one BLAS thread for both sides, with both sets of programs on the PATH."""
    if needs_kaldi and not shutil.which("ivector-extract"):
        raise InputError("put Kaldi on the PATH: micromamba create -p DIR -c conda-forge 'kaldi=5.5.1172=cpu*'")
    if not shutil.which("time"):
        raise InputError("install GNU time: apt-get install time")
    compileall.compile_dir(PACKAGE, quiet=1)  # as an install does
    os.sched_setaffinity(0, set(range(options.core, options.core + cores)))
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", ISOGLOSS_CACHE="")
    os.environ["PATH"] = os.pathsep.join([str(RESOURCES / "bin"), os.path.dirname(sys.executable), os.environ["PATH"]])
    options.corpus = options.corpus.resolve()
    options.work.mkdir(parents=True, exist_ok=True)
    os.chdir(options.work)
    cpu = next((line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name")), ":")
    kernel = os.environ.get("OPENBLAS_CORETYPE", "native")
    print(
        f"{cores} core(s) of {cpu.partition(':')[2].strip()}, at {product_rate() / 1e9:.0f} GFLOP/s each; "
        f"Python {platform.python_version()}; OpenBLAS, {kernel} kernels\n"
    )


def timed(command: str) -> Timing:
    """The wall-clock time of a shell command, start-up included."""
    # GNU time is the parent, because a child of this process would count this process's memory as its own.
    words = ["time", "--format=%M", "--output=peak.txt", "bash", "-e", "-o", "pipefail", "-c", command]
    with open("commands.log", "a") as log:
        started = time.perf_counter()
        status = subprocess.run(words, stdout=log, stderr=log, check=False).returncode
        seconds = time.perf_counter() - started
        print(f"# {seconds:.2f} s: {command}", file=log)
    if status:
        raise InputError(f"this failed (see {Path('commands.log').resolve()}): {command}")
    return Timing(seconds, int(Path("peak.txt").read_text()) / 1024)


def in_process(work: Callable[[], Result]) -> tuple[float, Result]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def product_rate() -> float:
    """One core's operations a second in a large float32 matrix product."""
    square = np.ones((2048, 2048), np.float32)
    return 2 * 2048**3 / min(in_process(lambda: square @ square)[0] for _ in range(4))


def show(header: Sequence[str], rows: Iterable[Sequence[object]], decimals: int = 1) -> None:
    print(Table(header, list(rows), decimals).markdown(), end="\n\n", flush=True)


def some_speech(corpus: Path, files: int = 100) -> Array:
    """The corpus's first files joined, at 16 kHz and in [-1, 1]."""
    locations = list(list_corpus(corpus).wav.values())[:files]
    return (np.concatenate([read_audio(location, RATE).samples for location in locations]) / FULL_SCALE).clip(-1, 1)


def write_clips(name: str, speech: Array, count: int, seconds: float) -> None:
    """Writes the folder `name` and `name.scp`. Each clip starts elsewhere in the speech, which repeats as needed."""
    Path(name).mkdir(exist_ok=True)
    listing, size = {}, round(seconds * RATE)
    looped = np.resize((speech * (FULL_SCALE - 1)).astype(np.int16), len(speech) + size)
    for number, start in enumerate(np.random.default_rng(0).choice(len(speech), count, replace=False)):
        listing[f"{name}{number:05d}"] = path = f"{name}/{number:05d}.wav"
        soundfile.write(path, looped[start : start + size], RATE)
    write_text(f"{name}.scp", format_pairs(listing))


def write_mp3(path: str | Path, speech: Array) -> None:
    """At 48 kHz, in stereo."""
    soundfile.write(path, np.column_stack([resample(speech, RATE, 48000).clip(-1, 1)] * 2), 48000)


def write_wavs(corpus: Path, hours: float) -> dict[str, str]:
    """Writes train.scp and test.scp of 16 kHz WAV files, and returns each one's label.

    A third of the speakers are held out. Slowed copies of the others bring the training audio up to `hours`.
    """
    data = list_corpus(corpus)
    folds = deal(data.spk2lang(), data.spk2gender, 3, seed=0)
    held_out = [key for key in sorted(data.wav) if folds[data.utt2spk[key]] == "1"]
    training = np.random.default_rng(0).permutation(sorted(data.wav.keys() - set(held_out))).tolist()
    Path("wav").mkdir(exist_ok=True)
    labels = {}

    def write(key: str, name: str, rate: int, listing: dict[str, str]) -> float:
        samples = read_audio(data.wav[key], rate).samples
        soundfile.write(f"wav/{name}.wav", (samples / FULL_SCALE).clip(-1, 1), RATE, "PCM_16")
        listing[name], labels[name] = f"wav/{name}.wav", data.utt2lang[key]
        return len(samples) / RATE / 3600

    train: dict[str, str] = {}
    test: dict[str, str] = {}
    test_hours = sum(write(key, key, RATE, test) for key in held_out)
    train_hours = sum(write(key, key, RATE, train) for key in training)
    for key in training:
        if train_hours < hours:
            train_hours += write(key, f"{key}-slow", _SLOWED_RATE, train)
    for name, listing in (("train", train), ("test", test), ("all", train | test)):
        write_text(f"{name}.scp", format_pairs(listing))
    print(f"Training on {len(train)} files, {train_hours:.2f} h; holding out {len(test)}, {test_hours:.2f} h")
    return labels


def kaldi_start(ubm: str, rank: int, features: str) -> str:
    """What Kaldi does before its first iteration of T: the initial model, and the pruned posteriors."""
    return f"""
        gmm-global-to-fgmm {ubm} kaldi/full.ubm
        ivector-extractor-init --ivector-dim={rank} --use-weights=false kaldi/full.ubm kaldi/final.ie
        gmm-global-get-post --n=20 --min-post=0.025 {ubm} scp:{features} ark:kaldi/post.ark"""


def kaldi_iteration(features: str) -> str:
    return f"""
        ivector-extractor-acc-stats --num-threads=1 kaldi/final.ie scp:{features} ark,s,cs:kaldi/post.ark kaldi/acc
        ivector-extractor-est --num-threads=1 kaldi/final.ie kaldi/acc kaldi/next.ie
        mv kaldi/next.ie kaldi/final.ie"""
