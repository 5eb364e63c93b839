"""The excerpts of a recording that protocols train and test on. Each kind has its features under `views/`."""

import zlib
from collections.abc import Callable
from functools import partial

import numpy as np

from isogloss.evaluation.protocols import PAUSES
from isogloss.features.recording import SHIFT_SECONDS, Recording
from isogloss.io.audio import resample

_THESIS_SECONDS = 30
_PART = 0.45
_MARGIN_FRAMES = 4
_COPY_RATE, _COPIED_FRAMES = 8000, 666

Excerpts = dict[str, Recording]  # by what each adds to its utterance's name


def _segments(seconds: int, recording: Recording) -> Excerpts:
    """The first 30 s of speech, in segments of `seconds` of speech. A remainder counts only if it is all there is."""
    speech = np.flatnonzero(recording.speech)[: round(_THESIS_SECONDS / SHIFT_SECONDS)]
    size = min(len(speech), int(seconds / SHIFT_SECONDS))
    return {
        f"-{number:02d}" * (seconds < _THESIS_SECONDS): recording.cut(speech[start], speech[start + size - 1])
        for number, start in enumerate(range(0, len(speech) - size + 1, size))
    }


def _middle(seconds: int, recording: Recording) -> Excerpts:
    speech = np.flatnonzero(recording.speech)
    size = min(len(speech), int(seconds / SHIFT_SECONDS))
    start = (len(speech) - size) // 2
    return {"": recording.cut(speech[start], speech[start + size - 1])}


def _end(first: bool, recording: Recording) -> Excerpts:
    size = int(_PART * recording.frames)
    start = 0 if first else recording.frames - size
    part = recording.cut(start, start + size - 1)
    part.context = recording, start  # no window of an encoder lies in both ends, so neither hears the other's words
    return {"": part}


def _pauses(recording: Recording) -> Excerpts:
    """The samples well away from any speech, joined."""
    quiet = np.convolve(recording.speech, np.ones(2 * _MARGIN_FRAMES + 1), "same") == 0
    shift = recording.framing.shift
    samples = recording.samples[: recording.frames * shift].reshape(-1, shift)[quiet].ravel()
    return {"": Recording(samples, recording.framing.rate, all_speech=True)}


def varied_copies(count: int, seed: int, recording: Recording) -> Excerpts:
    """Of ten seconds at most, in the telephone band. They are the same in any shard."""
    from isogloss.features.augment import varied

    rate, size, copies = recording.framing.rate, min(recording.frames, _COPIED_FRAMES), {}
    rng = np.random.default_rng([seed, zlib.crc32(np.ascontiguousarray(recording.samples).data)])
    for number in range(1, count + 1):
        first = int(rng.integers(recording.frames - size + 1))
        original = recording.cut(first, first + size - 1)
        samples = varied(resample(original.samples, rate, _COPY_RATE), _COPY_RATE, rng)
        copies[f"-copy{number}"] = original.remade(resample(samples, _COPY_RATE, rate), rate)
    return copies


EXCERPTS: dict[str, Callable[[Recording], Excerpts]] = {
    "30s": partial(_segments, 30),
    "10s": partial(_segments, 10),
    "3s": partial(_segments, 3),
    "middle-10s": partial(_middle, 10),
    "middle-3s": partial(_middle, 3),
    "first-part": partial(_end, True),
    "last-part": partial(_end, False),
    PAUSES: _pauses,
}
