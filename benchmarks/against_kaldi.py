#!/usr/bin/env python3
"""Time each step from audio to i-vectors beside Kaldi's binaries, and compare what they learn."""

import shutil
from argparse import Namespace
from itertools import product
from pathlib import Path

import numpy as np
from harness import RATE, benchmark_program, confine, kaldi_iteration, kaldi_start, show, timed, write_wavs

from isogloss.backends.lengths import unit_length
from isogloss.evaluation.metrics import balanced_accuracy
from isogloss.installation import RESOURCES
from isogloss.io.files import copy_file, write_text
from isogloss.io.tables import read_table, read_vectors
from isogloss.io.text_tables import format_pairs, read_pairs
from isogloss.links.base import Training
from isogloss.links.classifiers import LdaClassifier, Ridge

KALDI_ITERATIONS = 5  # as in its speaker recognition recipes
SIZES, RANKS = (64, 128, 256, 512, 1024), range(100, 401, 50)
PARTS = "train", "test"
FRONT_END = "mfcc-7-23"  # the name that the features go under

program = benchmark_program(__doc__)
program.option("num-gauss", 1024, "Gaussians", minimum=2)
program.option("ivector-dim", 400, "the rank of T", minimum=2)
program.option("hours", 4.1, "the least training audio")


def feature_times(side: str) -> dict[str, float]:
    """MFCC; then SDC, sliding mean removal and energy VAD. Only Kaldi's programs need the pauses cut out."""
    end, cut = (".py", "") if side == "ours" else ("", "ark:- | select-voiced-frames ark:- ark,s,cs:kaldi/vad.ark")
    Path(side).mkdir(exist_ok=True)
    mfcc = f"compute-mfcc-feats{end} --dither=0 --num-ceps=7 --high-freq=3800 scp:all.scp ark:{side}/mfcc.ark"
    rest = f"""
        compute-vad{end} --vad-energy-threshold=5.5 ark:{side}/mfcc.ark ark,scp:{side}/vad.ark,{side}/vad.scp
        add-deltas-sdc{end} ark:{side}/mfcc.ark ark:- |
            apply-cmvn-sliding{end} --center=true --cmn-window=300 ark:- {cut} \
                ark,scp:{side}/feats.ark,{side}/all.scp"""
    times = {
        name: min(timed(command).seconds for _ in range(3)) for name, command in (("mfcc", mfcc), ("features", rest))
    }
    features = read_pairs(Path(side, "all.scp"))
    for part in PARTS:
        write_text(f"{side}/{part}.scp", format_pairs({key: features[key] for key in read_pairs(Path(f"{part}.scp"))}))
    return times


def write_data_directories() -> None:
    """Each has its features both as a recipe's steps read them and as the steps for one model do."""
    vad = read_pairs(Path("ours/vad.scp"))
    for part in (*PARTS, "all"):
        features, folder = read_pairs(Path(f"ours/{part}.scp")), Path("data", part)
        write_text(folder / "utt2spk", format_pairs({key: key for key in features}))
        write_text(folder / "feats/sample_rate", f"{RATE}\n")
        for place in (folder, folder / "feats" / FRONT_END):
            write_text(place / "feats.scp", format_pairs(features))
            write_text(place / "vad.scp", format_pairs({key: vad[key] for key in features}))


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
    times = feature_times("kaldi")
    times["ubm"] = timed(kaldi_ubm(size)).seconds
    start = timed(kaldi_start("kaldi/final.dubm", rank, "kaldi/train.scp")).seconds
    iterations = [timed(kaldi_iteration("kaldi/train.scp")).seconds for _ in range(KALDI_ITERATIONS)]
    times["iteration"] = float(np.mean(iterations))
    extract = """
        gmm-global-get-post --n=20 --min-post=0.025 kaldi/final.dubm scp:kaldi/all.scp ark:- |
            ivector-extract {} kaldi/final.ie scp:kaldi/all.scp ark,s,cs:- ark:kaldi/ivector.ark"""
    trained = start + sum(iterations)
    times["ivectors"] = times["as many"] = times["apart"] = trained + timed(extract.format("")).seconds
    times["bare"] = trained + timed(extract.format("--compute-objf-change=false")).seconds
    return times


def our_times(size: int, rank: int) -> dict[str, float]:
    times, steps, ubm = feature_times("ours"), RESOURCES / "steps", f"{FRONT_END}/ubm-{size}"
    write_data_directories()
    shutil.rmtree("models", ignore_errors=True)

    def grid(ivectors: str) -> str:
        return f"make-grid.py models {ubm}/{ivectors}/ldc"

    embed = f"{steps}/train_embeddings.sh models/grid.txt data/train models data/test"
    times["ubm"] = timed(f"{grid(f'ivector-{rank}')}; {steps}/train_ubms.sh models/grid.txt data/train models").seconds
    times["ivectors"] = times["bare"] = timed(embed).seconds
    copy_file(Path("models", ubm, "final.dubm"), Path("ours/final.dubm"))
    copy_file(Path("models", ubm, f"ivector-{rank}/ivector.ark"), Path("ours/ivector.ark"))
    one, times["as many"] = (
        timed(f"{grid(f'ivector-{rank}-{count}')}; {embed}").seconds for count in (1, KALDI_ITERATIONS)
    )
    times["iteration"] = (times["as many"] - one) / (KALDI_ITERATIONS - 1)
    times["apart"] = timed(f"""
        {steps}/train_ivector_extractor.sh --ivector-dim {rank} ours/final.dubm data/train models/extractor
        {steps}/extract_ivectors.sh models/extractor data/all models/ivectors""").seconds
    return times


def grid_times(largest_iteration: float) -> tuple[float, float]:
    """The thesis's 35 extractors. We train five and cut the lower ranks from them.

    Kaldi would take an hour, so one iteration is timed at six points of the grid. The rest is
    interpolated, linearly in Gaussians and as a power of the rank, and Kaldi's posteriors are not counted.
    """
    ours, frames = 0.0, "--vad=scp:ours/vad.scp scp:ours/train.scp"
    for size in SIZES:
        timed(f"gmm-global-train.py --num-gauss={size} --num-iters=1 {frames} ours/{size}.dubm")
        ours += timed(f"ivector-extractor-train.py ours/{size}.dubm {frames} ours/grid.ie").seconds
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
        for keys in (list(read_pairs(Path(f"{part}.scp"))) for part in PARTS)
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
        times["all"] = sum(times[step] for step in ("mfcc", "features", "ubm", "ivectors"))
    kaldi, ours = sides
    titles = {
        "mfcc": "MFCC, best of three",
        "features": "SDC, mean removal and VAD, best of three",
        "ubm": "UBM",
        "ivectors": "T and all i-vectors",
        "bare": "the same, with Kaldi's diagnostics turned off",
        "as many": f"the same, with {KALDI_ITERATIONS} iterations on our side too",
        "apart": "the same, by `train_ivector_extractor.sh` and `extract_ivectors.sh`",
        "iteration": "one iteration of T",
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
