"""One answer for each speaker of a data directory, from all their utterances."""

import logging
from collections import defaultdict

import numpy as np

from isogloss.arrays import Array
from isogloss.errors import InputError
from isogloss.inference.model import Model
from isogloss.io.audio import Audio
from isogloss.io.data_dir import DataDir
from isogloss.io.utterances import map_utterances

log = logging.getLogger(__name__)


def classify_speakers(model: Model, data: DataDir) -> dict[str, str]:
    """Each utterance counts by how much speech it has. A speaker with none is left out."""

    def weighted(audio: Audio) -> Array:
        if not (recording := model.hear(audio)).has_speech:
            raise InputError("it has no speech")
        return recording.speech.sum() * model.scores(recording)[0]

    totals: dict[str, list[Array]] = defaultdict(list)
    for utterance, result in map_utterances(data.subset(data.utt2spk), weighted, model.sample_rate):
        if isinstance(result, InputError):
            log.warning("skipping %s (%s)", utterance, result)
        else:
            totals[data.utt2spk[utterance]].append(result)
    return {speaker: model.classes[np.sum(scores, axis=0).argmax()] for speaker, scores in totals.items()}
