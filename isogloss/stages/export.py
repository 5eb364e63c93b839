"""The end of stage 7: calibrate the chosen systems, write them out as a model, and try that on audio."""

import logging
from dataclasses import replace
from pathlib import Path

from isogloss.evaluation.background import own_classes
from isogloss.evaluation.folds import ALL
from isogloss.evaluation.protocols import FULL
from isogloss.fusion.selection import FUSION
from isogloss.inference.model import Model
from isogloss.inference.storage import load, save
from isogloss.io.files import copy_file, to_json, write_text
from isogloss.io.own_files import replaced_directory
from isogloss.links.external import code_needed
from isogloss.stages.calibrating import CHECKS, Calibrating
from isogloss.stages.features import Hearing
from isogloss.stages.held_out import read_selection
from isogloss.stages.trial import try_on_audio
from isogloss.stages.utterances import Utterances
from isogloss.stages.vectors import Vectors

log = logging.getLogger(__name__)


def export_model(
    task: str,
    data: Utterances,
    vectors: Vectors,
    folder: Path,
    hearing: Hearing,
    reached: float,
    encoders: Path,
    target: Path,
    keep_encoder: bool = True,
) -> None:
    """`folder` has stage 5's lists and selections, and `reached` is how high the training audio's sound goes."""
    fusion = replace(read_selection(folder / FULL / f"{ALL}.json")[FUSION], history=[])
    nodes = list(data.tree(fusion.members).nodes.values())
    front_ends = [node.front_end for node in nodes if node.front_end]
    if 0 < len(front_ends) < len(nodes):
        log.warning("no model is written: some of its systems read --vectors, and others audio")
        with replaced_directory(target):  # by nothing but the user's own files
            return
    calibration, rejection = (calibrating := Calibrating(folder)).fit(fusion)
    model = Model(
        task,
        own_classes(data.classes()),
        min(hearing.rate, max((each.highest_rate for each in front_ends), default=hearing.rate)),
        min(max((each.top for each in front_ends), default=0), reached, *hearing.band[1:]),
        fusion,
        calibration,
        band=list(hearing.band),
        code=code_needed(node.link for node in nodes),
        rejection=rejection,
        vector_dim=0 if front_ends else next(vectors.blocks(nodes[0], data))[0].shape[1],
        background=sorted(set(data.classes()) - set(own_classes(data.classes()))),
    )
    with replaced_directory(target) as directory:
        for source in vectors.models.files(nodes):
            copy_file(source, directory / source.relative_to(vectors.models.path))
        for front_end in {each.pretrained: each for each in front_ends if each.pretrained}.values():
            model.encoders[front_end.pretrained] = front_end.copy_encoder(encoders, directory / "encoders")
            if not keep_encoder:
                front_end.drop_weights(directory / "encoders")
        save(model, directory)
        if front_ends:
            try_on_audio(load(directory), data, vectors, replace(hearing, rate=model.sample_rate))
    write_text(folder / CHECKS, to_json(calibrating.checks()))
