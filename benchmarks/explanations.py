#!/usr/bin/env python3
"""Check that explanations are faithful: remove the frames with the most evidence, and as many at random."""

from argparse import Namespace
from pathlib import Path

import numpy as np

import isogloss
from isogloss.corpora.folders import audio_files
from isogloss.features.recording import SHIFT_SECONDS
from isogloss.inference.explanation import frame_shares
from isogloss.io.audio import read_audio
from isogloss.io.program import Program
from isogloss.report.tables import Table

program = Program(__doc__)
program.option("clips", 60, "how many to try", minimum=1)
program.argument("model", "a model whose front ends share their frames, such as accent")
program.argument("folder", "recordings that it did not train on", type=Path)


def main(options: Namespace) -> None:
    model, paths, rng = isogloss.load(options.model), list(audio_files(options.folder)), np.random.default_rng(0)
    margins = []
    for place in rng.permutation(len(paths))[: options.clips]:
        if not (recording := model.hear(read_audio(paths[place], model.sample_rate))).has_speech:
            continue
        frames, shares = model.frames(recording), frame_shares(model, recording)[1]
        rival, best = np.argsort(shares.sum(axis=0))[-2:]
        orders = np.argsort(shares[:, rival] - shares[:, best]), rng.permutation(len(shares))
        kept = [np.arange(len(shares)), *(np.sort(order[len(shares) // 5 :]) for order in orders)]
        batch = {node: [own.part(rows) for rows in kept] for node, own in frames.items()}
        scores = model.evidence_of(batch, np.full(3, recording.speech.sum() * SHIFT_SECONDS)).scores
        margins.append(scores[:, best] - scores[:, rival])
    whole, *others = np.transpose(margins)
    rows = [
        (name, float(100 * (whole - own).mean() / whole.mean()), float(100 * abs(whole - own).mean() / whole.mean()))
        for name, own in zip(("with the most evidence", "at random"), others, strict=True)
    ]
    print(Table(("the fifth of the frames removed", "fall in the margin, %", "its mean size, %"), rows).markdown())


if __name__ == "__main__":
    program.run(main)
