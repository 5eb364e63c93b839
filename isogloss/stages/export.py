"""The end of stage 7: calibrate the chosen systems, write them out as a model, and try that on audio."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from isogloss.arrays import Array
from isogloss.evaluation.folds import ALL
from isogloss.evaluation.metrics import accuracy_weights, calibration_error
from isogloss.evaluation.protocols import FULL, NON_SPEECH, PROTOCOLS
from isogloss.fusion.calibration import Calibration, conditions
from isogloss.fusion.selection import FUSION, Fusion
from isogloss.inference.model import Model
from isogloss.inference.storage import load, save
from isogloss.io.files import copy_file, read_json, to_json, write_text
from isogloss.io.own_files import replaced_directory
from isogloss.links.external import code_needed
from isogloss.stages.features import Hearing
from isogloss.stages.held_out import PROTOCOLS_FILE, Scores, held_out, read_selection
from isogloss.stages.trial import try_on_audio
from isogloss.stages.utterances import Utterances
from isogloss.stages.vectors import Vectors

log = logging.getLogger(__name__)

CALIBRATION_ERRORS = "calibration.json"


class _Evidence(NamedTuple):
    """The members' fused out-of-fold scores, and the conditions that they were given under."""

    scores: Array
    known: Array
    truth: Array
    speakers: Array

    @classmethod
    def of(cls, tested: Scores, fusion: Fusion) -> "_Evidence":
        novelty = tested.novelty(members := tested.tree(fusion.members).ends)
        known = conditions(tested.column("seconds").astype(float), novelty)
        return cls(fusion(tested.of(members), novelty), known, tested.truth, tested.column("speaker"))

    @classmethod
    def joined(cls, parts: Iterable["_Evidence"]) -> "_Evidence":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def _evidence(protocols: Mapping[str, Scores], fusion: Fusion) -> dict[str, dict[str, _Evidence]]:
    """Each fold's, under each protocol that scored all the members."""
    return {
        name: {fold: _Evidence.of(part, fusion) for fold, part in tested.by_fold().items()}
        for name, tested in protocols.items()
        if all(map(tested.covers, tested.tree(fusion.members).ends))
    }


def _calibrate(evidence: Mapping[str, Mapping[str, _Evidence]], left_out: str = "") -> Calibration:
    """Every protocol counts alike, so that the fit sees other words and short clips as much as whole readings."""
    parts = [_Evidence.joined(own[fold] for fold in own if fold != left_out) for own in evidence.values()]
    weights = np.concatenate([accuracy_weights(part.truth, balanced=True) for part in parts])
    scores, known, truth, _ = _Evidence.joined(parts)
    return Calibration.fit(scores, known, truth, weights, len(set(parts[0].speakers)))


def _calibration_errors(protocols: Mapping[str, Scores], selections: Path) -> dict[str, float]:
    """Each fold's probabilities come from the members that were chosen without it, calibrated on the other folds."""
    confidences, correct, folds = defaultdict(list), defaultdict(list), protocols[FULL].by_fold()
    for fold in folds if len(folds) > 1 else ():
        evidence = _evidence(protocols, read_selection(selections / f"{fold}.json")[FUSION])
        calibration = _calibrate(evidence, left_out=fold)
        for name, own in evidence.items():
            probabilities = calibration.probabilities(own[fold].scores, own[fold].known)
            confidences[name].append(probabilities.max(axis=1))
            correct[name].append(probabilities.argmax(axis=1) == own[fold].truth)
    return {name: calibration_error(np.hstack(confidences[name]), np.hstack(correct[name])) for name in correct}


def _calibrating(folder: Path) -> dict[str, Scores]:
    names: Sequence[str] = [each["name"] for each in read_json(folder / PROTOCOLS_FILE) if each["name"] in PROTOCOLS]
    return {
        name: held_out(folder, name) for name in names if name != NON_SPEECH and not PROTOCOLS[name].refits_per_speaker
    }


def export_model(
    task: str,
    data: Utterances,
    vectors: Vectors,
    folder: Path,
    hearing: Hearing,
    reached: float,
    encoders: Path,
    target: Path,
) -> None:
    """`folder` has stage 5's lists and selections, and `reached` is how high the training audio's sound goes."""
    fusion, protocols = replace(read_selection(folder / FULL / f"{ALL}.json")[FUSION], history=[]), _calibrating(folder)
    nodes = list(data.tree(fusion.members).nodes.values())
    front_ends = [node.front_end for node in nodes if node.front_end]
    if len(front_ends) < len(nodes):
        log.warning("no model is written: its systems read --vectors, which isogloss cannot compute from audio")
        with replaced_directory(target):  # by nothing but the user's own files
            return
    model = Model(
        task,
        data.classes(),
        min(hearing.rate, max(each.highest_rate for each in front_ends)),
        min(max(each.top for each in front_ends), reached, *hearing.band[1:]),
        fusion,
        _calibrate(_evidence(protocols, fusion)),
        band=list(hearing.band),
        code=code_needed(node.link for node in nodes),
    )
    with replaced_directory(target) as directory:
        for source in vectors.models.files(nodes):
            copy_file(source, directory / source.relative_to(vectors.models.path))
        for front_end in {each.pretrained: each for each in front_ends if each.pretrained}.values():
            model.encoders[front_end.pretrained] = front_end.copy_encoder(encoders, directory / "encoders")
        save(model, directory)
        try_on_audio(load(directory), data, vectors, replace(hearing, rate=model.sample_rate))
    write_text(folder / CALIBRATION_ERRORS, to_json(_calibration_errors(protocols, folder / FULL)))
