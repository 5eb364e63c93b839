"""The end of stage 7: calibrate the chosen systems, and write them out as a model."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from isogloss.accent_model import AccentModel
from isogloss.arrays import Array
from isogloss.evaluation.folds import ALL
from isogloss.evaluation.metrics import accuracy_weights, calibration_error
from isogloss.evaluation.protocols import FULL, NON_SPEECH, Protocol
from isogloss.experiment.frame_source import FrameSource
from isogloss.experiment.inventory import read_inventory
from isogloss.experiment.layout import SplitDir
from isogloss.experiment.trial import require_agreement, trial_keys
from isogloss.experiment.votes import Experiment, Votes
from isogloss.files import copy_file, read_json, to_json, write_text
from isogloss.fusion.calibration import Calibration, conditions
from isogloss.fusion.selection import FUSION, Fusion
from isogloss.kaldi.tables import read_vectors
from isogloss.links.base import Role
from isogloss.links.chain import Node
from isogloss.links.front_ends import FrontEnd
from isogloss.model import DESCRIPTION
from isogloss.own_files import replaced_directory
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


def _evidence(experiment: Experiment, protocols: Sequence[Protocol], fusion: Fusion) -> dict[str, list[_Evidence]]:
    """For each protocol, each fold's."""
    return {
        protocol.name: [_Evidence.of(experiment.held_out(protocol, each), fusion) for each in experiment.rotations]
        for protocol in protocols
    }


def _calibration_errors(experiment: Experiment, protocols: Sequence[Protocol]) -> dict[str, float]:
    """Each fold's probabilities come from the members that were chosen without it, calibrated on the other folds."""
    if len(experiment.rotations) < 2:
        return {}
    confidences, correct = defaultdict(list), defaultdict(list)
    for fold, rotation in enumerate(experiment.rotations):
        evidence = _evidence(experiment, protocols, experiment.layout.fusions(FULL, rotation.name)[FUSION])
        calibration = _calibrate(own[:fold] + own[fold + 1 :] for own in evidence.values())
        for name, own in evidence.items():
            probabilities = calibration.probabilities(own[fold].scores, own[fold].known)
            confidences[name].append(probabilities.max(axis=1))
            correct[name].append(probabilities.argmax(axis=1) == own[fold].truth)
    return {name: calibration_error(np.hstack(confidences[name]), np.hstack(correct[name])) for name in correct}


def _stored_scores(split: SplitDir, system: Node, keys: Sequence[str]) -> Array:
    if not system.has(Role.EMBEDDING):
        return np.array(list(FrameSource(split, FULL, system, keys).map(system.link.apply)))
    values = read_vectors(split.vectors(system, FULL), keys)
    for node in (node for node in system.lineage if node.link.role > Role.EMBEDDING):
        values = node.link.apply(values)
    return values


def _try_out(experiment: Experiment, model: AccentModel, detector: str) -> None:
    split, keys = SplitDir(experiment.layout, FULL, ALL), trial_keys(experiment.layout.seconds(FULL))
    stored = {system.name: _stored_scores(split, system, keys) for system in model.tree.ends}
    require_agreement(
        experiment.data, keys, stored, lambda audio: model.outputs(model.hear(audio, detector)), model.sample_rate
    )


def export_model(experiment: Experiment, protocols: Sequence[Protocol], detector: str) -> None:
    layout, band = experiment.layout, experiment.layout.band()
    fusion = replace(layout.fusions(FULL, ALL)[FUSION], history=[])
    speech = [protocol for protocol in protocols if protocol.name != NON_SPEECH and not protocol.refits_per_speaker]
    calibration = _calibrate(_evidence(experiment, speech, fusion).values())
    inventory = read_inventory(layout.inventory)
    nodes = layout.tree(fusion.members).nodes.values()
    used = max(node.link.top for node in nodes if isinstance(node.link, FrontEnd))
    reached = float(np.percentile([inventory[utterance].bandwidth for utterance in layout.seconds(FULL)], 10))
    pretrained = layout.pretrained_files(nodes)
    needed, encoders = min(used, reached, *band[1:]), encoder_sources(pretrained)
    split = SplitDir(layout, FULL, ALL)
    with replaced_directory(layout.model) as directory:
        for source in split.model_files(nodes):
            copy_file(source, directory / source.relative_to(split.path))
        for source in pretrained:
            copy_file(source, directory / source.relative_to(layout.root))
        AccentModel(experiment.classes, layout.rate(), needed, fusion, calibration, encoders, band).describe(directory)
        _try_out(experiment, AccentModel.from_stored(directory, read_json(directory / DESCRIPTION)), detector)
    write_text(layout.calibration_errors, to_json(_calibration_errors(experiment, speech)))
