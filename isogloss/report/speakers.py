"""Each held-out speaker: their probabilities, their place on a map, and the errors that may be wrong labels."""

from collections.abc import Iterator

import numpy as np

from isogloss.evaluation.detection import held_out_probabilities
from isogloss.report.experiment import Experiment
from isogloss.report.html_page import Section
from isogloss.report.tables import Table

_MOST_ERRORS = 25


def speaker_sections(experiment: Experiment) -> Iterator[Section]:
    from isogloss.report import plots  # matplotlib, which --help should not wait for

    tested, label, classes = experiment.full, experiment.label, experiment.classes
    # A speaker may have several classes, such as languages, and then has a row for each.
    pairs = np.column_stack([tested.column("speaker"), tested.column("label")])
    names, firsts, owners = np.unique(pairs, axis=0, return_index=True, return_inverse=True)
    owners, seconds = owners.ravel(), tested.seconds
    totals, scores, truth = np.bincount(owners, seconds), np.zeros((len(names), len(classes))), tested.truth[firsts]
    np.add.at(scores, owners, tested.fused() * (seconds / totals[owners])[:, None])
    probabilities = held_out_probabilities(scores, truth, tested.calibration_parts[firsts])
    answers, counts = scores.argmax(axis=1), np.bincount(owners).tolist()
    rows = [
        [*name, classes[answer], count, *own]
        for name, answer, count, own in zip(names.tolist(), answers, counts, probabilities.tolist(), strict=True)
    ]
    note = "Each one's probability of each class, from all their utterances, by systems that never heard them."
    yield Section("speakers", "Speakers", note, Table(["speaker", label, "answer", "utterances", *classes], rows, 3))

    centred = scores - scores.mean(axis=1, keepdims=True)
    centred -= centred.mean(axis=0)
    points = centred @ np.linalg.svd(centred, full_matrices=False)[2][:2].T
    if len(classes) == 2:  # the scores have one axis
        points[:, 1] = totals
    axes = ("first axis of the scores", "seconds of speech" if len(classes) == 2 else "second axis")
    table = Table(
        ["speaker", label, *axes], [[*row[:2], *at] for row, at in zip(rows, points.tolist(), strict=True)], 3
    )
    note = "Every held-out speaker, on the principal axes of their scores. Point at one to see who it is."
    yield Section("map", "Map of the speakers", note, table, plots.speaker_map(table))

    sureness = probabilities[np.arange(len(answers)), answers]
    wrong = sorted(np.flatnonzero(answers != truth), key=lambda place: -sureness[place])[:_MOST_ERRORS]
    errors = [[*rows[place][:4], float(sureness[place]), tested.rows[firsts[place]].utterance] for place in wrong]
    table = Table(["speaker", label, "answer", "utterances", "probability", "first utterance"], errors, 3)
    yield Section("errors", "The most confident errors", "Listen to these first: the label may be wrong.", table)
