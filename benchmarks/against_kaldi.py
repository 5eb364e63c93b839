#!/usr/bin/env python3
"""Time each step from audio to i-vectors beside Kaldi's binaries, and compare what they learn."""

from argparse import Namespace
from itertools import product
from pathlib import Path

import numpy as np
from harness import benchmark_program, confine, feature_commands, kaldi_iteration, kaldi_start, show, timed, write_wavs

from isogloss.backends.lengths import unit_length
from isogloss.evaluation.metrics import balanced_accuracy
from isogloss.io.tables import read_table, read_vectors
from isogloss.io.text_tables import read_pairs
from isogloss.links.base import Training
from isogloss.links.classifiers import LdaClassifier, Ridge

KALDI_ITERATIONS = 5  # as in its speaker recognition recipes
SIZES, RANKS = (64, 128, 256, 512, 1024), range(100, 401, 50)

program = benchmark_program(__doc__)
program.option("num-gauss", 1024, "Gaussians", minimum=2)
program.option("ivector-dim", 400, "the rank of T", minimum=2)
program.option("hours", 4.1, "the least training audio")


def kaldi_ubm(size: int) -> str:
    """The settings of Kaldi's speaker recognition recipes."""
    return f"""
        gmm-global-init-from-feats --num-threads=1 --num-frames=500000 --num-iters=20 --min-gaussian-weight=0.0001 \
            --num-gauss={size} --num-gauss-init={size // 2} scp:kaldi/train.scp kaldi/final.dubm
        some='ark,s,cs:subsample-feats --n=5 scp:kaldi/train.scp ark:- |'
        gmm-gselect --n=30 kaldi/final.dubm "$some" ark:kaldi/gselect.ark
        for pass in 1 2 3 4; do
            gmm-global-acc-stats --gselect=ark,s,cs:kaldi/gselect.ark kaldi/final.dubm "$some" kaldi/ubm.acc
            gmm-global-est --remove-low-count-gaussians=false --min-gaussian-weight=0.0001 \
                kaldi/final.dubm kaldi/ubm.acc kaldi/final.dubm
        done"""


def kaldi_times(size: int, rank: int) -> dict[str, float]:
    mfcc, features = feature_commands("kaldi")
    times = {"mfcc": min(timed(mfcc).seconds for _ in range(3)), "features": timed(features).seconds}
    times["ubm"] = timed(kaldi_ubm(size)).seconds
    start = timed(kaldi_start("kaldi/final.dubm", rank, "kaldi/train.scp")).seconds
    iterations = [timed(kaldi_iteration("kaldi/train.scp")).seconds for _ in range(KALDI_ITERATIONS)]
    times["iteration"] = float(np.mean(iterations))
    times["as many"] = times["extractor"] = start + sum(iterations)
    extract = """
        gmm-global-get-post --n=20 --min-post=0.025 kaldi/final.dubm scp:kaldi/all.scp ark:- |
            ivector-extract {} kaldi/final.ie scp:kaldi/all.scp ark,s,cs:- ark:kaldi/ivector.ark"""
    times["ivectors"] = timed(extract.format("")).seconds
    times["bare ivectors"] = timed(extract.format("--compute-objf-change=false")).seconds
    return times


def our_times(size: int, rank: int) -> dict[str, float]:
    mfcc, features = feature_commands("ours")
    times = {"mfcc": min(timed(mfcc).seconds for _ in range(3)), "features": timed(features).seconds}
    times["ubm"] = timed(f"gmm-global-train.py --num-gauss={size} scp:ours/train.scp ours/final.dubm").seconds
    train = f"ivector-extractor-train.py --ivector-dim={rank} ours/final.dubm scp:ours/train.scp ours/final.ie"
    times["as many"] = timed(f"{train} --num-iters={KALDI_ITERATIONS}").seconds
    times["iteration"] = (times["as many"] - timed(f"{train} --num-iters=0").seconds) / KALDI_ITERATIONS
    times["extractor"] = timed(train).seconds
    times["ivectors"] = times["bare ivectors"] = timed(
        "ivector-extract-from-feats.py ours/final.dubm ours/final.ie scp:ours/all.scp ark:ours/ivector.ark"
    ).seconds
    return times


def grid_times(largest_iteration: float) -> tuple[float, float]:
    """The thesis's 35 extractors. We train five and cut the lower ranks from them.

    Kaldi would take an hour, so one iteration is timed at six points of the grid. The rest is
    interpolated, linearly in Gaussians and as a power of the rank, and Kaldi's posteriors are not counted.
    """
    ours = 0.0
    for size in SIZES:
        timed(f"gmm-global-train.py --num-gauss={size} --num-iters=1 scp:ours/train.scp ours/{size}.dubm")
        ours += timed(f"ivector-extractor-train.py ours/{size}.dubm scp:ours/train.scp ours/grid.ie").seconds
    sampled = {(SIZES[-1], RANKS[-1]): largest_iteration}
    for size, rank in sorted(set(product(SIZES[::2], (RANKS[0], RANKS[-1]))) - sampled.keys()):
        timed(kaldi_start(f"ours/{size}.dubm", rank, "kaldi/train.scp"))
        sampled[size, rank] = timed(kaldi_iteration("kaldi/train.scp")).seconds
    low, high = (
        np.interp(SIZES, SIZES[::2], [sampled[size, rank] for size in SIZES[::2]]) for rank in (RANKS[0], RANKS[-1])
    )
    places = np.log(np.divide(RANKS, RANKS[0])) / np.log(RANKS[-1] / RANKS[0])
    return KALDI_ITERATIONS * float((low * (high / low) ** places[:, None]).sum()), ours


def quality(side: str, labels: dict[str, str]) -> list[float]:
    """Kaldi scores both UBMs on the same held-out frames. The same classifiers then get each side's i-vectors."""
    timed(f"gmm-global-get-frame-likes {side}/final.dubm scp:kaldi/test.scp ark:{side}/likes.ark")
    figures = [
        float(np.concatenate([likes for _, likes in read_table(f"ark:{side}/likes.ark")]).mean(dtype=np.float64))
    ]
    classes = sorted(set(labels.values()))
    (train, train_truth), (test, truth) = (
        (
            unit_length(read_vectors(Path(side, "ivector.ark"), keys)),
            np.searchsorted(classes, [labels[key] for key in keys]),
        )
        for keys in (list(read_pairs(Path(f"{part}.scp"))) for part in ("train", "test"))
    )
    for classifier in (LdaClassifier("auto"), Ridge()):
        classifier.fit(Training(train, labels=train_truth, classes=len(classes)))
        figures.append(float(balanced_accuracy(classifier.apply(test).argmax(axis=1) == truth, truth)))
    return figures


def main(options: Namespace) -> None:
    confine(options)
    labels = write_wavs(options.corpus, options.hours)
    sides = [times(options.num_gauss, options.ivector_dim) for times in (kaldi_times, our_times)]
    for times in sides:
        times["all"] = sum(times[step] for step in ("mfcc", "features", "ubm", "extractor", "ivectors"))
    kaldi, ours = sides
    titles = {
        "mfcc": "MFCC, best of three",
        "features": "SDC, mean removal, VAD",
        "ubm": "UBM",
        "iteration": "one iteration of T",
        "as many": f"T from features, {KALDI_ITERATIONS} iterations each",
        "extractor": "T from features, each side's default",
        "ivectors": "features to i-vectors",
        "bare ivectors": "the same, with Kaldi's diagnostics turned off",
        "all": "audio to trained system and i-vectors",
    }
    rows = [(title, kaldi[step], ours[step], kaldi[step] / ours[step]) for step, title in titles.items()]
    if (options.num_gauss, options.ivector_dim) == (SIZES[-1], RANKS[-1]):
        estimated, measured = grid_times(kaldi["iteration"])
        rows.append(("the thesis's 35 extractors (Kaldi's estimated)", estimated, measured, estimated / measured))
    show(("step", "Kaldi, s", "isogloss, s", "ratio"), rows)
    measures = ("log-likelihood a frame", "balanced accuracy, shrinkage LDA", "balanced accuracy, ridge")
    held_out = list(zip(measures, quality("kaldi", labels), quality("ours", labels), strict=True))
    show(("on held-out speakers", "Kaldi", "isogloss"), held_out, decimals=2)


if __name__ == "__main__":
    program.run(main)
