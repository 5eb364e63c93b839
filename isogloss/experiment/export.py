"""The end of stage 7: calibrate the chosen systems, and write them out as a model."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from isogloss.accent_model import AccentModel
from isogloss.arrays import Array
from isogloss.evaluation.folds import ALL
from isogloss.evaluation.metrics import accuracy_weights, calibration_error
from isogloss.evaluation.protocols import FULL, NON_SPEECH, Protocol
from isogloss.experiment.layout import SplitDir
from isogloss.experiment.preparation import read_inventory
from isogloss.experiment.votes import Experiment, Votes
from isogloss.files import copy_file, replaced_directory, write_text
from isogloss.fusion.calibration import Calibration, conditions
from isogloss.fusion.selection import FUSION, Fusion
from isogloss.links.front_ends import FrontEnd
from isogloss.model import DESCRIPTION
from isogloss.report.card import model_card
from isogloss.whisper.weights import encoder_sources


class _Evidence(NamedTuple):
    """The members' fused out-of-fold scores, and the conditions that they were given under."""

    scores: Array
    known: Array
    truth: Array
    speakers: Array

    @classmethod
    def of(cls, votes: Votes, fusion: Fusion) -> "_Evidence":
        layout = votes.experiment.layout
        members, seconds = layout.tree(fusion.members).ends, layout.seconds(votes.protocol.test_view)
        novelty = votes.novelty(members)
        known = conditions(np.array([seconds[key] for key in votes.keys]), novelty)
        return cls(fusion(votes.scores(members), novelty), known, votes.truth, votes.speakers)

    @classmethod
    def joined(cls, parts: Iterable["_Evidence"]) -> "_Evidence":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def _calibrate(by_protocol: Iterable[Sequence[_Evidence]]) -> Calibration:
    """Every protocol counts alike, so that the fit sees other words and short clips as much as whole readings."""
    parts = list(map(_Evidence.joined, by_protocol))
    weights = np.concatenate([accuracy_weights(part.truth, balanced=True) for part in parts])
    scores, known, truth, _ = _Evidence.joined(parts)
    return Calibration.fit(scores, known, truth, weights, len(set(parts[0].speakers)))


def _calibration_errors(evidence: Mapping[str, list[_Evidence]]) -> dict[str, float]:
    """Each fold's probabilities, from a calibration on the other folds. With one test fold there is no such thing."""
    if (folds := len(evidence[FULL])) < 2:
        return {}
    calibrations = [_calibrate(own[:fold] + own[fold + 1 :] for own in evidence.values()) for fold in range(folds)]
    errors = {}
    for name, own in evidence.items():
        pairs = zip(calibrations, own, strict=True)
        found = np.vstack([calibration.probabilities(fold.scores, fold.known) for calibration, fold in pairs])
        truth = np.concatenate([fold.truth for fold in own])
        errors[name] = calibration_error(found.max(axis=1), found.argmax(axis=1) == truth)
    return errors


def export_model(experiment: Experiment, protocols: Sequence[Protocol]) -> None:
    layout = experiment.layout
    fusion = replace(layout.fusions(FULL, ALL)[FUSION], history=[])
    speech = [protocol for protocol in protocols if protocol.name != NON_SPEECH and not protocol.refits_per_speaker]
    evidence = {
        protocol.name: [_Evidence.of(experiment.held_out(protocol, each), fusion) for each in experiment.rotations]
        for protocol in speech
    }
    calibration = _calibrate(evidence.values())
    inventory = read_inventory(layout.inventory)
    heard = [inventory[utterance] for utterance in layout.seconds(FULL)]
    nodes = layout.tree(fusion.members).nodes.values()
    used = max(node.link.top for node in nodes if isinstance(node.link, FrontEnd))
    reached = float(np.percentile([facts.bandwidth for facts in heard], 10))
    pretrained = layout.pretrained_files(nodes)
    encoders = encoder_sources(pretrained)
    model = AccentModel(experiment.classes, layout.rate(), min(used, reached), fusion, calibration, encoders)

    hours = sum(facts.seconds for facts in heard) / 3600
    card = model_card(model, experiment, hours, _calibration_errors(evidence))
    split = SplitDir(layout, FULL, ALL)
    with replaced_directory(layout.model) as directory:
        for source in split.model_files(nodes):
            copy_file(source, directory / source.relative_to(split.path))
        for source in pretrained:
            copy_file(source, directory / source.relative_to(layout.root))
        write_text(directory / DESCRIPTION, model.description())
        write_text(directory / "README.md", card)
