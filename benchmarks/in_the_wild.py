#!/usr/bin/env python3
"""Measure a run of egs/shipped-models for accents: on Common Voice's held-out speakers, and on unheard languages."""

from argparse import Namespace
from pathlib import Path

import numpy as np

import isogloss
from isogloss.corpora import sheet
from isogloss.evaluation.folds import ALL
from isogloss.evaluation.metrics import balanced_accuracy, calibration_error
from isogloss.fusion.calibration import conditions
from isogloss.io.program import Program
from isogloss.report.experiment import Experiment
from isogloss.report.tables import Table

program = Program(__doc__)
program.option("classes", "usa uk india", "the classes to test; the model still chooses among all of its own")
program.argument("exp", "such as egs/shipped-models/exp/accent", type=Path)
program.argument("unheard", "the sheet of languages that it did not train on", type=Path)


def main(options: Namespace) -> None:
    experiment, model = Experiment(options.exp, 0), isogloss.load(options.exp / "model")
    tested, fusion = experiment.full, experiment.selections()[ALL]["fusion"]
    corpora = np.array([experiment.data.spk2corpus[speaker] for speaker in tested.column("speaker")])
    own = (corpora == "common-voice") & np.isin(tested.column("label"), options.classes.split())
    seconds, novelty = tested.seconds, tested.novelty(tested.tree(fusion.members).ends)
    scores, truth, speakers = tested.fused()[own], tested.truth[own], tested.column("speaker")[own]
    correct = scores.argmax(axis=1) == truth
    stated = model.calibration.probabilities(scores, conditions(seconds, novelty)[own]).max(axis=1)
    # Common Voice's first release names only groups of people, whose names have a hyphen.
    people = [speakers == name for name in np.unique(speakers) if "-" not in name and (speakers == name).sum() >= 3]
    labels = np.array([truth[each][0] for each in people])
    pooled = np.array([(seconds[own][each] @ scores[each]).argmax() for each in people])
    answers = [each.label for each in model.classify_many(entry.path for entry in sheet.entries(options.unheard))]
    rows = [
        ("balanced accuracy a clip, %", len(truth), float(balanced_accuracy(correct, truth))),
        ("a speaker with three clips or more, %", len(people), float(balanced_accuracy(pooled == labels, labels))),
        ("calibration error a clip, %", len(truth), 100 * calibration_error(stated, correct)),
        ("clips of unheard languages called unknown, %", len(answers), 100 * answers.count("unknown") / len(answers)),
    ]
    print(Table(("measure", "tested", "figure"), rows).markdown())


if __name__ == "__main__":
    program.run(main)
