"""The fusion as a detector of each class, and how far its probabilities can be trusted."""

from collections.abc import Iterator

import numpy as np

from isogloss.evaluation.detection import held_out_probabilities, likelihood_ratios, trials
from isogloss.report.experiment import Experiment
from isogloss.report.html_page import Section
from isogloss.report.tables import Table

_POINTS, _BINS = 200, 10


def detection_sections(experiment: Experiment) -> Iterator[Section]:
    from isogloss.report import plots  # matplotlib, which --help should not wait for

    errors, bins = [], []
    for name, tested in experiment.protocols().items():
        probabilities = held_out_probabilities(fused := tested.fused(), tested.truth, tested.calibration_parts)
        targets, others = trials(likelihood_ratios(probabilities), tested.truth)
        limits = np.unique(
            np.hstack([np.quantile(each, np.linspace(0, 1, _POINTS // 2)) for each in (targets, others)])
        )
        rates = 1 - np.searchsorted(others, limits) / len(others), np.searchsorted(targets, limits) / len(targets)
        errors += [[name, *row] for row in (100 * np.column_stack(rates)).tolist()]
        stated, correct = probabilities.max(axis=1), fused.argmax(axis=1) == tested.truth
        places = np.minimum((stated * _BINS).astype(int), _BINS - 1)
        for own in (places == place for place in np.unique(places)):
            bins.append([name, float(100 * stated[own].mean()), float(100 * correct[own].mean()), int(own.sum())])
    table = Table(("protocol", "false alarms, %", "misses, %"), errors, 2)
    note = "The fusion, with each utterance as a trial for each class."
    yield Section("det", "Detection error trade-off", note, table, plots.detection_errors(table))
    table = Table(("protocol", "stated probability, %", "accuracy, %", "answers"), bins)
    note = "The fusion's answers, grouped by their probability. Each fold's are calibrated on the other folds."
    yield Section("reliability", "Reliability", note, table, plots.reliability(table))
