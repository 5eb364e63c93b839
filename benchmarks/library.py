#!/usr/bin/env python3
"""Time the library's methods beside scikit-learn, plain DEAP and transformers, and beside their own arithmetic."""

import random
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from harness import RATE, benchmark_program, confine, in_process, product_rate, show, some_speech

from isogloss.arrays import Array
from isogloss.evaluation.metrics import accuracy_weights
from isogloss.features.recording import Recording
from isogloss.fusion.genetic import evolve
from isogloss.fusion.rules import Fitness, as_points
from isogloss.gmm.ivector_training import Trainer
from isogloss.gmm.statistics import Statistics
from isogloss.gmm.ubm_training import em_step, quiet_training, sample_frames, train_ladder
from isogloss.io.audio import FULL_SCALE
from isogloss.links.base import Frames, Training
from isogloss.links.chain import Tree, parse_link
from isogloss.links.frame_scorers import CLASS_ITERATIONS

program = benchmark_program(__doc__)
program.option("only", "", "some of limit, stanford, ga, whisper and large, with commas between")

Row = tuple[str, str, float, float]


class Held(list[Frames]):
    """Frames in memory, with the methods that links call on a recipe's."""

    def subset(self, places: Iterable[int]) -> "Held":
        return Held(self[place] for place in places)

    def map(self, function: Callable[[Frames], Any]) -> Iterator[Any]:
        return map(function, self)


def calls(speech: Array, front_end: str, count: int) -> Held:
    """Calls of 20 s, as in CSLU FAE, with all their frames."""
    values = Tree([front_end], RATE).ends[0].link.apply(Recording(speech * FULL_SCALE, RATE)).values
    starts = np.random.default_rng(0).integers(len(values) - 1333, size=count)
    return Held(Frames(values[start : start + 1333], np.ones(1333, bool)) for start in starts)


def limit(speech: Array) -> None:
    """The arithmetic is that of the method done in full with matrix products. Over 100% means less work was done."""
    rate = product_rate()
    utterances = [call.values for call in calls(speech, "sdc-13-20", 640)]
    frames, (size, dim, rank) = sample_frames(utterances, 400_000, 0), (1024, 62, 400)
    with quiet_training():
        (ubm,) = train_ladder(frames.copy(), [size], 2, True, 0)
    seconds, statistics = in_process(lambda: Statistics.collect(ubm, utterances))
    rows = [
        ("an EM pass of the UBM", in_process(lambda: em_step(ubm, frames))[0], 4 * len(frames) * size * (2 * dim + 1)),
        ("statistics", seconds, 2 * 640 * 1333 * size * (3 * dim + 2)),
    ]
    trainer = Trainer(statistics, rank)
    loadings = trainer.step(np.random.default_rng(0).standard_normal((size * dim, rank), np.float32) / 200)[0]
    # Symmetric matrices count as halves: T'T, the precisions and their sums, inverses, T's solution and rescaling.
    each_utterance, each_gaussian = (
        4 * size * (dim * rank + rank * (rank + 1) // 2) + rank**3,
        5 * dim * rank**2 + rank**3 // 3,
    )
    rows.append(
        (
            "an iteration of T",
            in_process(lambda: trainer.step(loadings))[0],
            640 * each_utterance + size * each_gaussian,
        )
    )
    header = (f"{size} Gaussians, rank {rank}", "seconds", f"per cent of {rate / 1e9:.0f} GFLOP/s")
    show(header, [(name, seconds, round(100 * operations / seconds / rate)) for name, seconds, operations in rows], 2)


def stanford(speech: Array) -> Iterator[Row]:
    from sklearn.mixture import GaussianMixture
    from sklearn.svm import SVC

    both = calls(speech, "mfcc_plp", 900)
    mfcc, labels = Held(Frames(call.values[:, :39].copy(), call.speech) for call in both), np.arange(600) % 3
    training = partial(Training, seed=0, labels=labels, classes=3, speakers=list(map(str, range(600))))

    def trained_and_tested(name: str, frames: Held) -> None:
        link = parse_link(name)
        link.fit(training(frames.subset(range(600))))
        for call in frames[600:]:
            link.apply(call)

    drawn = np.vstack([call.values[:: 1333 // 9] for call in mfcc[:600]])
    fitting, svm = in_process(lambda: SVC(gamma="auto").fit(drawn / drawn.std(axis=0), labels.repeat(10)))
    testing = 100 * in_process(lambda: [svm.predict(call.values / drawn.std(axis=0)) for call in mfcc[600:603]])[0]
    ours = in_process(lambda: trained_and_tested("frame_svm", mfcc))[0]
    yield "frame SVM, 600 calls trained and 300 tested", "scikit-learn, from 3 calls tested", ours, fitting + testing

    frames = sample_frames((call.values for call in mfcc), 100_000, 0)
    ours, (gmm,) = in_process(lambda: list(train_ladder(frames.copy(), [35], CLASS_ITERATIONS, True, 0)))
    theirs, peer = in_process(lambda: GaussianMixture(35, covariance_type="diag", random_state=0).fit(frames))
    likelihoods = f"{gmm.log_likelihoods(frames).mean():.3f} a frame against {peer.score(frames):.3f}"
    yield f"35 Gaussians on 100,000 frames: {likelihoods}", "scikit-learn", ours, theirs

    ours = in_process(lambda: trained_and_tested("forward_gmm-10-5", both))[0]
    with warnings.catch_warnings(action="ignore"):
        one = in_process(lambda: GaussianMixture(5, covariance_type="diag", random_state=0).fit(frames[:3000, :5]))[0]
    yield "forward selection, 10 of 78 features", "scikit-learn's 2,205 fits alone, from one", ours, 3 * 735 * one


def ga(_: Array) -> Iterator[Row]:
    """On random votes for 570 utterances of 14 classes, so that no utterance can be skipped."""
    from deap import algorithms, base, creator, tools

    rng = np.random.default_rng(0)
    truth = rng.integers(14, size=570)
    points = as_points(rng.normal(size=(140, 570, 14)) + np.eye(14)[truth], "vote", np.ones(140))
    ours = in_process(lambda: evolve(Fitness(points, truth, accuracy_weights(truth, False)), 140, 2000, 10, 0))[0]
    creator.create("Fitness", base.Fitness, weights=(1.0,))
    creator.create("Bits", list, fitness=creator.Fitness)
    toolbox = base.Toolbox()
    toolbox.register(
        "evaluate", lambda bits: ((points[np.array(bits, bool)].sum(axis=0).argmax(axis=1) == truth).mean(),)
    )
    toolbox.register("select", tools.selStochasticUniversalSampling)
    toolbox.register("mate", tools.cxOnePoint)
    toolbox.register("mutate", tools.mutFlipBit, indpb=0.0175)
    population = [creator.Bits(random.getrandbits(1) for _ in range(140)) for _ in range(2000)]
    theirs = in_process(lambda: algorithms.eaSimple(population, toolbox, 0.5, 1.0, 10, verbose=False))[0]
    yield "GA: 140 systems, 2,000 individuals, 10 generations", "plain DEAP", ours, theirs


def whisper(speech: Array) -> Iterator[Row]:
    """Both sides start from the samples. The stock encoder pads each window to 30 s and runs every layer."""
    import torch
    from transformers import WhisperFeatureExtractor, WhisperModel

    from isogloss.encoders.whisper.encoder import Encoder
    from isogloss.encoders.whisper.weights import store_encoder

    torch.set_num_threads(1)
    features, stock = WhisperFeatureExtractor(), WhisperModel.from_pretrained("openai/whisper-small").encoder
    store_encoder("small", "", 9, Path("small"))
    encoder = Encoder(Path("small"), [7, 8, 9], bits=8)

    def ours(clip: Array) -> None:
        for window in np.array_split(clip, 4 if len(clip) > 8 * RATE else 1):
            encoder.window(window, RATE, 2)

    def theirs(clip: Array) -> None:
        with torch.inference_mode():
            stock(features(clip, sampling_rate=RATE, return_tensors="pt").input_features)

    for seconds in (30, 5):
        clip = speech[: seconds * RATE]
        ours_took, theirs_took = (min(in_process(partial(side, clip))[0] for _ in range(3)) for side in (ours, theirs))
        yield f"the default's encoder on {seconds} s of speech", "transformers", ours_took, theirs_took


def large(_: Array) -> None:
    rng, rows = np.random.default_rng(0), []
    for name, dim, classes in (
        ("ridge", 4096, 11),
        ("ridge", 400, 100),
        ("lda", 400, 2),
        ("lda", 400, 100),
        ("sda", 400, 11),
        ("nca", 400, 11),
        ("pca-100", 4096, 11),
    ):
        labels = np.arange(50_000) % classes
        vectors = rng.standard_normal((50_000, dim), np.float32)
        vectors[:, :100] += rng.normal(0, 0.3, (classes, 100)).astype(np.float32)[labels]
        parse_link(name).fit(Training(vectors[:200, :200], 0, labels[:200], classes))  # for the imports
        times = [
            in_process(partial(parse_link(name).fit, Training(vectors[:count], 0, labels[:count], classes)))[0]
            for count in (5000, 50_000)
        ]
        rows.append((f"{name}, {dim} dimensions, {classes} classes", *times, times[1] / times[0]))
    show(("seconds to fit", "5,000 vectors", "50,000", "ratio"), rows, 2)


def main(options: Namespace) -> None:
    confine(options, needs_kaldi=False)
    speech, rows = some_speech(options.corpus), []
    for part in (limit, stanford, ga, whisper, large):
        if not options.only or part.__name__ in options.only.split(","):
            with quiet_training():
                rows += list(part(speech) or ())
    if rows:
        show(("task", "peer", "isogloss, s", "peer, s", "ratio"), [(*row, row[3] / row[2]) for row in rows], 2)


if __name__ == "__main__":
    program.run(main)
