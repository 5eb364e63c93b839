"""Before a model is kept, it must give from audio the scores that the recipe gives from its own tables."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from isogloss.arrays import Array
from isogloss.audio import Audio
from isogloss.errors import InputError
from isogloss.kaldi.data_dir import DataDir
from isogloss.kaldi.utterances import map_utterances

_UTTERANCES = 12
_LONGEST_SECONDS = 120  # after the first, of all that are tried
_TOLERANCE = 0.2  # of the scores' spread; Kaldi's binaries and compressed frames differ from ours by far less


def trial_keys(seconds: Mapping[str, float]) -> list[str]:
    """Some utterances from all over the corpus."""
    keys = list(seconds)
    spread = [keys[place] for place in np.unique(np.linspace(0, len(keys) - 1, _UTTERANCES).astype(int))]
    return spread[:: 1 + int(sum(seconds[key] for key in spread) // _LONGEST_SECONDS)]


def require_agreement(
    data: DataDir,
    keys: Sequence[str],
    stored: Mapping[str, Array],
    from_audio: Callable[[Audio], Mapping[str, Array]],
    rate: int | None,
) -> None:
    """`stored` has each system's scores, utterances by classes."""
    found = {}
    for key, scores in map_utterances(data.subset(keys), from_audio, rate):
        if isinstance(scores, InputError):
            raise _refusal(f"it cannot judge {key} ({scores})")
        found[key] = scores
    for system, wanted in stored.items():
        given = np.vstack([found[key][system] for key in keys])
        given, wanted = (each - each.mean(axis=1, keepdims=True) for each in (given, wanted))
        if not np.linalg.norm(given - wanted) <= _TOLERANCE * np.linalg.norm(wanted) + 1e-6:
            raise _refusal(f"its system {system} gives other scores than it does from the experiment's tables")


def _refusal(reason: str) -> InputError:
    return InputError(
        f"no model is written, because it would not be the one that was measured: from the training audio, {reason}. "
        "That happens when a feats.scp, a vad.scp or a table of vectors has been replaced by one that isogloss does "
        "not compute. The results still hold: run with --stop-stage 6 to keep them, or with --stage 1 for a model"
    )
