#!/usr/bin/env python3
"""Time whole recipes on two cores: each configuration, each stage swapped for Kaldi's, and large or odd corpora."""

import re
import shlex
import shutil
from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from harness import RATE, Timing, benchmark_program, confine, show, some_speech, timed, write_mp3

from isogloss.arrays import Array
from isogloss.corpora.listing import list_corpus
from isogloss.evaluation.results import Result, read_results
from isogloss.installation import RESOURCES
from isogloss.io.audio import FULL_SCALE, read_audio, resample
from isogloss.io.files import read_text, to_tsv, write_text
from isogloss.parallel import ordered_map

CONFIGURATIONS = (
    "default,acoustic,lre07,ivector,thesis,thesis-classifiers,thesis-full,baselines,stanford,whisper-base,whisper"
)
COSTS = "minutes", "peak GB a job", "disk GB"
SWAPPED_SYSTEM = "sdc-13-20/ubm-128/ivector-100-5/lnorm/lda/ldc"

program = benchmark_program(__doc__)
program.option("only", f"{CONFIGURATIONS},swap,scale,wide", "the configurations to run, and swap, scale or wide")


@dataclass(frozen=True)
class Run:
    timing: Timing
    stages: list[int]  # seconds
    disk_gigabytes: float
    fusion: Result

    def cells(self) -> tuple[float, float, float]:
        return self.timing.seconds / 60, self.timing.peak_megabytes / 1024, self.disk_gigabytes


def run(name: str, corpus: Path, *words: str) -> Run:
    """From nothing, and under acoustic.conf unless it names another. Only the results and the model are kept."""
    shutil.rmtree(name, ignore_errors=True)
    recipe = [str(RESOURCES / "egs/speech-accent-archive/run.sh"), "--corpus", str(corpus), "--exp", name]
    recipe += [*([] if "--config" in words else ["--config", "conf/acoustic.conf"]), *words]
    timing = timed(f"{shlex.join(recipe)} > {name}.txt")
    stages = [
        int(each or 0) for each in re.findall(r"job\(s\) in (\d+) s|up to date|no jobs", read_text(f"{name}.txt"))
    ]
    disk = sum(path.stat().st_size for path in Path(name).rglob("*") if path.is_file()) / 2**30
    for folder in ("feats", "splits", "views", "encoders"):
        shutil.rmtree(Path(name, folder), ignore_errors=True)
    return Run(timing, stages, disk, read_results(Path(name, "results.tsv"))[0])


def configurations(corpus: Path, names: Sequence[str]) -> Iterator[Sequence[object]]:
    for name in names:
        done = run(name, corpus, "--config", f"conf/{name}.conf")
        yield name, len(read_text(f"{name}/systems.txt").split()), done.fusion.figure, *done.cells()


def swaps(corpus: Path) -> Iterator[Sequence[object]]:
    words = "--systems", SWAPPED_SYSTEM, "--protocols", "full", "--stop-stage", "5"
    for stages in ("", "1", "2", "3", "4", "1,2,3,4"):
        done = run("swap", corpus, *words, "--kaldi-stages", stages)
        yield stages or "none", done.fusion.figure, *done.stages[1:5]


def perturbed(corpus: Path, copies: int) -> Path:
    """Each recording at several speeds. A copy keeps its speaker, so the folds stay apart."""
    data, folder = list_corpus(corpus), Path(f"audio-{copies}x").resolve()
    folder.mkdir(exist_ok=True)

    def written(numbered: tuple[int, str]) -> list[tuple[str, str, str]]:
        number, key = numbered
        audio, rows = read_audio(data.wav[key]), []
        for copy, speed in enumerate(np.linspace(0.91, 1.09, copies) if copies > 1 else [1.0]):
            samples = resample(audio.samples, audio.rate * speed, audio.rate) / FULL_SCALE
            soundfile.write(folder / f"{number}-{copy}.wav", samples.clip(-1, 1), audio.rate)
            rows.append((f"{number}-{copy}.wav", data.utt2spk[key], data.utt2lang[key]))
        return rows

    listed = [row for rows in ordered_map(written, enumerate(data.wav)) for row in rows]
    write_text(folder / "labels.tsv", to_tsv([("path", "speaker", "accent"), *listed]))
    return folder


def scale(corpus: Path) -> None:
    audio = {copies: perturbed(corpus, copies) for copies in (1, 10)}
    runs = {n: run(f"scale-{n}x", audio[n], "--config", "conf/default.conf") for n in audio}
    show(("corpus", *COSTS), [(f"{n}x", *done.cells()) for n, done in runs.items()])
    rows = []
    for stage in range(8):
        logs = Path(f"scale-10x/log/stage{stage}").rglob("job.log")
        jobs = [float(re.findall(r"after ([\d.]+) s", read_text(log))[-1]) for log in logs]
        rows.append((stage, *(runs[n].stages[stage] for n in audio), len(jobs), round(sum(jobs)), round(max(jobs))))
    show(("stage", "seconds at 1x", "at 10x", "jobs at 10x", "their seconds", "the longest's"), rows)


def distinct_clips(folder: Path, speech: Array, count: int, seconds: int) -> list[Path]:
    """No two share any sound, or they would be refused as copies: each pass through the speech has another speed."""
    folder.mkdir(exist_ok=True)
    paths, size = [folder / f"{number:05d}.wav" for number in range(count)], seconds * RATE
    passes = (resample(speech, RATE * 1.06 ** (step // 2 * (-1) ** step), RATE) for step in range(1, count + 1))
    clips = (own[start : start + size] for own in passes for start in range(0, len(own) - size, size))
    for path, clip in zip(paths, clips, strict=False):
        soundfile.write(path, clip.clip(-1, 1), RATE)
    return paths


def wide(corpus: Path) -> Iterator[Sequence[object]]:
    """The labels are arbitrary, so only the costs mean anything."""
    speech = some_speech(corpus, 600)
    for title, count, seconds, speakers, classes in (
        ("60 MP3s of 30 s, 48 kHz stereo", 60, 30, 60, 2),
        ("6 files of an hour", 6, 3600, 6, 2),
        ("2,000 clips of 3 s", 2000, 3, 1000, 100),
        ("20,000 clips of 3 s", 20_000, 3, 1000, 2),
    ):
        folder = Path(f"audio-{count}").resolve()
        paths = distinct_clips(folder, speech, count, seconds)
        if "MP3" in title:
            for path in paths:
                write_mp3(path.with_suffix(".mp3"), soundfile.read(path)[0])
            paths = [path.with_suffix(".mp3") for path in paths]
        listed = [(path.name, f"s{n % speakers}", f"c{n % classes}") for n, path in enumerate(paths)]
        write_text(folder / "labels.tsv", to_tsv([("path", "speaker", "accent"), *listed]))
        yield title, classes, *run(f"wide-{count}", folder, "--protocols", "full").cells()


def main(options: Namespace) -> None:
    wanted = options.only.split(",")
    confine(options, needs_kaldi="swap" in wanted, cores=2)
    if names := [name for name in wanted if name not in ("swap", "scale", "wide")]:
        show(("configuration", "systems", "fusion", *COSTS), configurations(options.corpus, names))
    if "swap" in wanted:
        stages = (f"stage {stage}, s" for stage in range(1, 5))
        show(("stages by Kaldi", "balanced accuracy", *stages), swaps(options.corpus))
    if "scale" in wanted:
        scale(options.corpus)
    if "wide" in wanted:
        show(("corpus", "classes", *COSTS), wide(options.corpus))


if __name__ == "__main__":
    program.run(main)
