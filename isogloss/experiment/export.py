"""The end of stage 7: calibrate the chosen systems, and write them out as a model."""

from collections.abc import Sequence
from dataclasses import replace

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


def _evidence(votes: Votes, fusion: Fusion) -> tuple[Array, Array]:
    """The members' fused out-of-fold scores, and the conditions that they were given under."""
    layout = votes.experiment.layout
    members, seconds = layout.tree(fusion.members).ends, layout.seconds(votes.protocol.test_view)
    novelty = votes.novelty(members)
    return fusion(votes.scores(members), novelty), conditions(np.array([seconds[key] for key in votes.keys]), novelty)


def _calibrate(held_out: Sequence[Votes], fusion: Fusion) -> Calibration:
    """Every protocol counts alike, so that the fit sees other words and short clips as much as whole readings."""
    scores, known = map(np.concatenate, zip(*(_evidence(votes, fusion) for votes in held_out), strict=True))
    truth = np.concatenate([votes.truth for votes in held_out])
    weights = np.concatenate([accuracy_weights(votes.truth, balanced=True) for votes in held_out])
    return Calibration.fit(scores, known, truth, weights, len(set(held_out[0].speakers)))


def _calibration_errors(experiment: Experiment, protocols: Sequence[Protocol], chosen: Fusion) -> dict[str, float]:
    """Each fold's probabilities, from a calibration on the other folds. With one test fold there is no such thing."""
    if len(experiment.rotations) < 2:
        return {}
    confidence: dict[str, list[Array]] = {protocol.name: [] for protocol in protocols}
    correct: dict[str, list[Array]] = {protocol.name: [] for protocol in protocols}
    for rotation in experiment.rotations:
        others = [other.test for other in experiment.rotations if other is not rotation]
        calibration = _calibrate([Votes(experiment, protocol, others) for protocol in protocols], chosen)
        for protocol in protocols:
            votes = experiment.held_out(protocol, rotation)
            probabilities = calibration.probabilities(*_evidence(votes, chosen))
            confidence[protocol.name].append(probabilities.max(axis=1))
            correct[protocol.name].append(probabilities.argmax(axis=1) == votes.truth)
    return {
        name: calibration_error(np.concatenate(confidence[name]), np.concatenate(correct[name])) for name in confidence
    }


def export_model(experiment: Experiment, protocols: Sequence[Protocol]) -> None:
    layout = experiment.layout
    fusion = replace(layout.fusions(FULL, ALL)[FUSION], history=[])
    speech = [protocol for protocol in protocols if protocol.name != NON_SPEECH and not protocol.refits_per_speaker]
    calibration = _calibrate([experiment.held_out(protocol) for protocol in speech], fusion)
    inventory = read_inventory(layout.inventory)
    heard = [inventory[utterance] for utterance in layout.seconds(FULL)]
    nodes = layout.tree(fusion.members).nodes.values()
    used = max(node.link.top for node in nodes if isinstance(node.link, FrontEnd))
    reached = float(np.percentile([facts.bandwidth for facts in heard], 10))
    pretrained = layout.pretrained_files(nodes)
    encoders = encoder_sources(pretrained)
    model = AccentModel(experiment.classes, layout.rate(), min(used, reached), fusion, calibration, encoders)

    hours = sum(facts.seconds for facts in heard) / 3600
    card = model_card(model, experiment, hours, _calibration_errors(experiment, speech, fusion))
    split = SplitDir(layout, FULL, ALL)
    with replaced_directory(layout.model) as directory:
        for source in split.model_files(nodes):
            copy_file(source, directory / source.relative_to(split.path))
        for source in pretrained:
            copy_file(source, directory / source.relative_to(layout.root))
        write_text(directory / DESCRIPTION, model.description())
        write_text(directory / "README.md", card)
