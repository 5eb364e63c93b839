#!/usr/bin/env python3
"""Train with the three commands on three quarters of a corpus's speakers, then check the model's claims on the rest."""

import json
import subprocess
from argparse import Namespace
from pathlib import Path

import numpy as np

from isogloss.corpora.listing import list_corpus
from isogloss.evaluation.folds import deal
from isogloss.evaluation.metrics import balanced_accuracy, calibration_error
from isogloss.io.files import to_tsv, write_text
from isogloss.io.program import Program
from isogloss.report.tables import Table

program = Program(__doc__)
program.option("command", "isogloss", "the installation to use")
program.option("seed", 0, "for the quarter that is held out", minimum=0)
program.option("other", "", "CLASS:FOLDER, recordings of one class from another corpus, with other words")
program.argument("corpus", "any corpus that a recipe takes", type=Path)
program.argument("work", "a scratch directory", type=Path)


def measured(options: Namespace, title: str, inputs: list[str], labels: list[str]) -> tuple[object, ...]:
    """One label stands for all the inputs."""
    words = [options.command, "classify", "--json", str(options.work / "recipe/exp/model"), *inputs]
    answers = [json.loads(line) for line in subprocess.check_output(words, text=True).splitlines()]
    truth = np.resize(labels, len(answers))
    correct = np.array([answer["label"] for answer in answers]) == truth
    confidence = np.array([answer["probability"] or 0 for answer in answers])
    balanced = float(balanced_accuracy(correct, np.unique(truth, return_inverse=True)[1])) / 100
    return (
        title,
        len(answers),
        balanced,
        float(correct.mean()),
        float(confidence.mean()),
        calibration_error(confidence, correct),
    )


def main(options: Namespace) -> None:
    data = list_corpus(options.corpus)
    quarters = deal(data.spk2lang(), data.spk2gender, 4, options.seed + 1000)
    held_out = [key for key in data.wav if quarters[data.utt2spk[key]] == "1"]
    rows = [(data.wav[key], data.utt2spk[key], data.utt2lang[key]) for key in sorted(data.wav.keys() - set(held_out))]
    write_text(options.work / "labels.tsv", to_tsv([("path", "speaker", "accent"), *rows]))
    if not (options.work / "recipe").exists():
        subprocess.run([options.command, "new", "recipe", "--corpus", "labels.tsv"], cwd=options.work, check=True)
    subprocess.run(["recipe/run.sh", "--config", "conf/acoustic.conf"], cwd=options.work, check=True)
    checks = [
        measured(
            options, "held-out speakers", [data.wav[key] for key in held_out], [data.utt2lang[key] for key in held_out]
        )
    ]
    if options.other:
        label, _, folder = options.other.partition(":")
        checks.append(measured(options, f"{label}, another corpus", [folder], [label]))
    print(
        Table(
            ("set", "files", "balanced accuracy", "accuracy", "mean probability", "calibration error"), checks, 3
        ).markdown()
    )


if __name__ == "__main__":
    program.run(main)
