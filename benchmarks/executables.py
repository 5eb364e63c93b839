#!/usr/bin/env python3
"""Time every executable that has a counterpart beside it, on one short clip, on many, and on hour-long files."""

import os
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
from harness import RATE, benchmark_program, confine, show, some_speech, timed, write_clips, write_mp3

from isogloss.installation import RESOURCES
from isogloss.io.files import write_text
from isogloss.io.matrices import write_matrix
from isogloss.io.text_tables import format_pairs, read_pairs

program = benchmark_program(__doc__)
program.option("clips", 20_000, "clips of 3 s", minimum=1000)
program.option("hours", 3, "files of an hour", minimum=1)

# Kaldi runs second, so that both sides read the same files in the next step: its own.
STEPS = {
    "compute-mfcc-feats": "--dither=0 scp:{set}.scp ark:mfcc.ark",
    "compute-plp-feats": "--dither=0 scp:{set}.scp ark:out.ark",
    "compute-vad": "ark:mfcc.ark ark:vad.ark",
    "apply-cmvn-sliding": "--center=true --cmn-window=300 ark:mfcc.ark ark:cmn.ark",
    "add-deltas-sdc": "ark:cmn.ark ark:out.ark",
    "add-deltas": "ark:cmn.ark ark:deltas.ark",
    "select-voiced-frames": "ark:deltas.ark ark,s,cs:vad.ark ark:feats.ark",
    "copy-feats": "--compress=true ark:feats.ark ark:out.ark",
    "gmm-global-get-post": "--n=20 --min-post=0.025 final.dubm ark:feats.ark ark:post.ark",
    "ivector-extract": "final.ie ark:feats.ark ark,s,cs:post.ark ark:ivector.ark",
    "ivector-normalize-length": "ark:ivector.ark ark:out.ark",
    "ivector-transform": "transform.mat ark:ivector.ark ark:out.ark",
    "copy-vector": "ark:ivector.ark ark:out.ark",
}
MODELS = """
    head -n 600 clips.scp > some.scp
    compute-mfcc-feats.py scp:some.scp ark:- | apply-cmvn-sliding.py ark:- ark:- | add-deltas.py ark:- ark:some.ark
    gmm-global-train.py --num-gauss=256 ark:some.ark final.dubm
    ivector-extractor-train.py --ivector-dim=100 final.dubm ark:some.ark final.ie"""


def both(name: str, words: str, kaldi_options: str = "") -> tuple[float, float]:
    def afresh(command: str) -> float:
        """Replacing a file, or waiting for the other side's to reach the disk, can take longer than the work."""
        if name != "compute-wer":
            Path(words.split()[-1].removeprefix("ark:")).unlink(missing_ok=True)
        os.sync()
        return timed(command).seconds

    # The best of two, since a virtual machine is slow to write to memory that it has not used lately.
    commands = f"{name}.py {words}", f"{name} {kaldi_options} {words}"
    ours, theirs = np.min([list(map(afresh, commands)) for _ in range(2)], axis=0)
    return ours, theirs


def cell(ours: float, theirs: float) -> str:
    return f"{ours:.2f} ({theirs / ours:.2f}x)"


def main(options: Namespace) -> None:
    confine(options)
    speech = some_speech(options.corpus)
    sets = {"one": (1, 2), "readings": (120, 30), "hours": (options.hours, 3600), "clips": (options.clips, 3)}
    for name, (count, seconds) in sets.items():
        write_clips(name, speech, count, seconds)
    timed(MODELS)
    write_matrix("transform.mat", np.ones((10, 101), np.float32))
    columns = [
        [
            cell(*both(step, words.format(set=name), "--compute-objf-change=false" * (step == "ivector-extract")))
            for step, words in STEPS.items()
        ]
        for name in sets
    ]
    titles = (
        "one 2 s clip",
        "an hour in 120 files",
        f"{options.hours} files of an hour",
        f"{options.clips:,} clips of 3 s",
    )
    show(("seconds, and Kaldi's time over ours", *titles), zip(STEPS, *columns, strict=True))

    rows: list[tuple[Any, ...]] = []
    keys, rng = list(read_pairs(Path("clips.scp"))), np.random.default_rng(0)
    for classes in (2, 100):
        write_text("utt2lang", format_pairs({key: number % classes for number, key in enumerate(keys)}))
        words = f"--dim={classes - 1} ark:ivector.ark ark:utt2lang lda.mat"
        rows.append(
            (
                f"ivector-compute-lda, {len(keys):,} vectors of {classes} classes",
                "Kaldi",
                *both("ivector-compute-lda", words),
            )
        )
    for name in ("said", "heard"):
        write_text(name, format_pairs({key: " ".join(rng.choice(list("abcdef"), 20)) for key in keys}))
    rows.append((f"compute-wer, {len(keys):,} sentences", "Kaldi", *both("compute-wer", "--text ark:said ark:heard")))
    write_mp3("stereo.mp3", speech[: 600 * RATE])
    write_text("mp3.scp", "a stereo.mp3\n")
    write_text("piped.scp", "a ffmpeg -nostdin -v error -i stereo.mp3 -ac 1 -ar 16000 -f wav - |\n")
    ours, theirs = "compute-mfcc-feats.py --allow-downsample scp:mp3.scp", "compute-mfcc-feats --dither=0 scp:piped.scp"
    rows.append(
        (
            "MFCC of 10 minutes of 48 kHz stereo MP3",
            "FFmpeg and Kaldi",
            *(timed(f"{side} ark:out.ark").seconds for side in (ours, theirs)),
        )
    )
    write_clips("long", speech, 1, 600)
    ours = "compute-pitch-rapt.py scp:long.scp ark:out.ark"
    theirs = "tail -c +45 long/00000.wav | sptk x2x +sf | sptk pitch -a 0 -s 16 -p 160 -L 50 -H 500 > out.f0"
    rows.append(("compute-pitch-rapt, 10 minutes", "SPTK", timed(ours).seconds, timed(theirs).seconds))
    show(("task", "peer", "isogloss, s", "peer, s", "ratio"), [(*row, row[3] / row[2]) for row in rows], 2)

    scripts = [*RESOURCES.glob("bin/*.py"), *RESOURCES.glob("steps/*_by_*.sh"), *RESOURCES.glob("egs/*/run.sh")]
    commands = {script.name: f"{script} --help" for script in scripts} | {
        "isogloss": f"{sys.executable} -m isogloss --help"
    }
    helps = {name: min(timed(words).seconds for _ in range(2)) for name, words in commands.items()}
    slowest = max(helps, key=helps.__getitem__)
    print(
        f"`--help` takes {np.median(list(helps.values())):.2f} s at the median, "
        f"and {helps[slowest]:.2f} s for the slowest, {slowest}.\n"
    )


if __name__ == "__main__":
    program.run(main)
