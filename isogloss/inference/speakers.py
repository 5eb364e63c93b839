"""One answer for each speaker of a data directory, from all their utterances."""

import logging
from collections import defaultdict

from isogloss.inference.evidence import Evidence
from isogloss.inference.model import Model
from isogloss.io.data_dir import DataDir
from isogloss.io.utterances import map_utterances

log = logging.getLogger(__name__)


def classify_speakers(model: Model, data: DataDir) -> dict[str, str]:
    """Each utterance counts by how much speech it has. A speaker with none is left out."""

    found = defaultdict(list)
    for utterance, result in map_utterances(data.subset(data.utt2spk), model.evidence, model.sample_rate):
        if isinstance(result, Evidence):
            found[data.utt2spk[utterance]].append(result)
        else:
            log.warning("skipping %s (%s)", utterance, result or "it has no speech")
    return {speaker: model.decide_pooled(own, closed_set=True).label for speaker, own in found.items()}
