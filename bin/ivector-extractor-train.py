#!/usr/bin/env python3
"""Train an i-vector extractor on features, under a diagonal UBM."""

from argparse import Namespace
from pathlib import Path

from isogloss.gmm.ivector_training import STARTS, train_extractor
from isogloss.gmm.model_files import read_gmm, write_extractor
from isogloss.gmm.statistics_files import collected
from isogloss.io.program import Program
from isogloss.io.speech_frames import speech_frames_of

program = Program(__doc__)
program.option("ivector-dim", 400, "the rank of T", minimum=1)
program.option("num-iters", 3, "EM iterations; a random start needs 10 or more", minimum=0)
program.option("start", "svd", "where T starts", choices=STARTS)
program.option("vad", "", "an rspecifier of voice activity; without it, every frame counts")
program.option("seed", 0, "for the start", minimum=0)
program.argument("ubm", "a diagonal UBM, such as final.dubm")
program.argument("feats_rspecifier", "the features")
program.argument("extractor", "the extractor to write, such as final.ie")


def main(options: Namespace) -> None:
    ubm = read_gmm(options.ubm)
    utterances = speech_frames_of(options.feats_rspecifier, options.vad)
    with collected(ubm, utterances, Path(options.extractor).parent) as statistics:
        extractor = train_extractor(statistics, options.ivector_dim, options.num_iters, options.start, options.seed)
    write_extractor(options.extractor, extractor, ubm)


if __name__ == "__main__":
    program.run(main)
