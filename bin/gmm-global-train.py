#!/usr/bin/env python3
"""Train a diagonal UBM by Linde-Buzo-Gray splitting and then EM."""

from argparse import Namespace

from isogloss.gmm.model_files import write_gmm
from isogloss.gmm.ubm_training import SAMPLED_FRAMES, sample_frames, train_ladder
from isogloss.io.program import Program
from isogloss.io.speech_frames import speech_frames_of

program = Program(__doc__)
program.option("num-gauss", 1024, "Gaussians", minimum=1)
program.option("num-iters", 5, "EM iterations", minimum=0)
program.option("stepwise", True, "update after each small batch; if false, after each pass over the sample")
program.option("num-frames", SAMPLED_FRAMES, "the most frames to sample and hold in memory", minimum=1)
program.option("vad", "", "an rspecifier of voice activity; without it, every frame counts")
program.option("seed", 0, "for sampling and splitting", minimum=0)
program.argument("feats_rspecifier", "the features")
program.argument("model", "the UBM to write, such as final.dubm")


def main(options: Namespace) -> None:
    utterances = (frames for _, frames in speech_frames_of(options.feats_rspecifier, options.vad))
    frames = sample_frames(utterances, options.num_frames, options.seed)
    (gmm,) = train_ladder(frames, [options.num_gauss], options.num_iters, options.stepwise, options.seed)
    write_gmm(options.model, gmm)


if __name__ == "__main__":
    program.run(main)
