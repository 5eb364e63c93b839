"""Pairing features with voice activity decisions."""

import logging
from collections.abc import Iterator, Mapping

from isogloss.arrays import Array
from isogloss.errors import InputError
from isogloss.io.tables import ReadSpecifier, checked, open_table, read_table

log = logging.getLogger(__name__)


def speech_mask(key: str, features: Array, vad: Mapping[str, Array]) -> Array:
    if key not in vad:
        raise InputError(f"{key} has features but no voice activity: compute it again for these features")
    decisions = checked(key, vad[key], 1)
    if len(decisions) != len(features):
        raise InputError(
            f"{key} has {len(features)} frames and {len(decisions)} voice activity decisions: "
            "use the same frame settings for both"
        )
    return decisions != 0


def speech_frames_of(features: str, vad: str) -> Iterator[tuple[str, Array]]:
    """Each utterance's speech frames; without `vad`, all of them. Utterances with none are named and left out."""
    decisions = open_table(vad) if vad else None
    dim = None
    for key, frames in read_table(features):
        if decisions is not None and key not in decisions and ReadSpecifier.parse(vad).permissive:
            log.warning("%s lacks %s; skipped, as the p flag asks", vad, key)
            continue
        if checked(key, frames, 2).size and decisions is not None:
            frames = frames.compress(speech_mask(key, frames, decisions), axis=0)
        if not frames.size:
            log.warning("%s has no speech frames: left out", key)
        elif frames.shape[1] != (dim := dim or frames.shape[1]):
            raise InputError(f"{key} has {frames.shape[1]} dimensions, and the utterances before it have {dim}")
        else:
            yield key, frames
