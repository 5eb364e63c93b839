"""Before a model is kept, it must give from audio the scores that the recipe gives from its own tables."""

import copy

import numpy as np

from isogloss.arrays import Array
from isogloss.errors import InputError
from isogloss.inference.model import Model
from isogloss.io.data_dir import DataDir
from isogloss.io.text_tables import read_pairs
from isogloss.io.utterances import map_utterances
from isogloss.links.base import Role
from isogloss.links.chain import Node
from isogloss.links.walk import walk
from isogloss.stages.features import SOURCES, Hearing
from isogloss.stages.frame_source import FrameSource
from isogloss.stages.utterances import Utterances
from isogloss.stages.vectors import Vectors

_UTTERANCES = 12
_MOST_SECONDS = 120
_TOLERANCE = 0.2  # of the scores' spread; Kaldi's binaries and compressed frames differ from ours by far less


def _sample(data: Utterances) -> Utterances:
    """Some utterances from all over the corpus, and fewer if they are long."""
    keys = [data.keys[place] for place in np.unique(np.linspace(0, len(data.keys) - 1, _UTTERANCES).astype(int))]
    sources, sample = read_pairs(data.feature_folders[0] / SOURCES), copy.copy(data)
    sample.keys = keys[:: 1 + int(sum(float(sources[key].split()[-1]) for key in keys) // _MOST_SECONDS)]
    return sample


def _from_tables(model: Model, data: Utterances, vectors: Vectors) -> dict[Node, Array]:
    found: dict[Node, Array] = {}
    for embedding in model.tree.with_role(Role.EMBEDDING):
        found.update(walk(embedding.children, vectors.whole(embedding, data)))
    for scorer in model.tree.first_frame_scorers():
        found.update(walk([scorer], list(FrameSource(data, vectors.models, scorer))))
    return found


def _refusal(reason: str) -> InputError:
    return InputError(
        f"no model is written, because it would not be the one that was measured: from the training audio, {reason}. "
        "That happens when a feats.scp, a vad.scp or a table of vectors has been replaced by one that isogloss does "
        "not compute. The results still hold: run with --stop-stage 6 to keep them, or with --stage 1 for a model"
    )


def try_on_audio(model: Model, data: Utterances, vectors: Vectors, hearing: Hearing) -> None:
    sample = _sample(data)
    audio = DataDir.read(data.path).subset(sample.keys)
    found = dict(map_utterances(audio, lambda each: model.outputs(hearing(each).trimmed), hearing.rate))
    stored = _from_tables(model, sample, vectors)
    for system in model.tree.ends:
        rows = []
        for key in sample.keys:
            if isinstance(outputs := found[key], InputError):
                raise _refusal(f"it cannot classify {key} ({outputs})")
            rows.append(outputs[system.name])
        given, wanted = (each - each.mean(axis=1, keepdims=True) for each in (np.vstack(rows), stored[system]))
        if not np.linalg.norm(given - wanted) <= _TOLERANCE * np.linalg.norm(wanted) + 1e-6:
            raise _refusal(f"its system {system.name} gives other scores than it does from the experiment's tables")
