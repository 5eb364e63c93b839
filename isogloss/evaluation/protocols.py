"""Views of a recording, and protocols: which view trains and which is tested."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from isogloss.errors import InputError
from isogloss.features.recording import SHIFT_SECONDS, Recording

FULL = "full"
_THESIS_SECONDS = 30
_PART = 0.45
_MARGIN_FRAMES = 4


def _pieces(seconds: int, recording: Recording) -> list[Recording]:
    """The first 30 s of speech in pieces of `seconds` of speech. A remainder counts only if it is all there is."""
    speech = np.flatnonzero(recording.speech)[: round(_THESIS_SECONDS / SHIFT_SECONDS)]
    size = min(len(speech), int(seconds / SHIFT_SECONDS))
    return [recording.cut(speech[start], speech[start + size - 1]) for start in range(0, len(speech) - size + 1, size)]


def _middle(seconds: int, recording: Recording) -> list[Recording]:
    speech = np.flatnonzero(recording.speech)
    size = min(len(speech), int(seconds / SHIFT_SECONDS))
    start = (len(speech) - size) // 2
    return [recording.cut(speech[start], speech[start + size - 1])]


def _end(first: bool, recording: Recording) -> list[Recording]:
    size = int(_PART * recording.frames)
    return [recording.cut(0, size - 1) if first else recording.cut(recording.frames - size, recording.frames - 1)]


def _pauses(recording: Recording) -> list[Recording]:
    """The samples well away from any speech, joined."""
    quiet = np.convolve(recording.speech, np.ones(2 * _MARGIN_FRAMES + 1), "same") == 0
    shift = recording.framing.shift
    samples = recording.samples[: recording.frames * shift].reshape(-1, shift)[quiet].ravel()
    return [Recording(samples, recording.framing.rate, all_speech=True)]


VIEWS: dict[str, Callable[[Recording], list[Recording]]] = {
    FULL: lambda recording: [recording],
    "30s": partial(_pieces, 30),
    "10s": partial(_pieces, 10),
    "3s": partial(_pieces, 3),
    "middle-10s": partial(_middle, 10),
    "middle-3s": partial(_middle, 3),
    "first-part": partial(_end, True),
    "last-part": partial(_end, False),
    "pauses": _pauses,
}
_SEVERAL_PIECES = ("10s", "3s")


def piece_key(view: str, utterance: str, number: int) -> str:
    return f"{utterance}-{number:02d}" if view in _SEVERAL_PIECES else utterance


def utterance_of(view: str, key: str) -> str:
    return key.rpartition("-")[0] if view in _SEVERAL_PIECES else key


@dataclass(frozen=True)
class Protocol:
    name: str
    meaning: str
    train_view: str
    test_view: str
    # The protocol on whose inner folds the fusion's members are chosen, if not on its own.
    members_from: str = ""
    refits_per_speaker: bool = False

    @property
    def chooser(self) -> str:
        return self.members_from or self.name


OTHER_WORDS, SAME_WORDS, NON_SPEECH = "other-words", "other-words-control", "non-speech"
PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        Protocol(FULL, "whole recordings of new speakers", FULL, FULL),
        Protocol("30s", "trained and tested on the first 30 s of speech", "30s", "30s"),
        Protocol("10s", "trained and tested on 10 s pieces of speech", "10s", "10s"),
        Protocol("3s", "trained and tested on 3 s pieces of speech", "3s", "3s"),
        Protocol("clip-10s", "trained on whole recordings, tested on 10 s of speech", FULL, "middle-10s", FULL),
        Protocol("clip-3s", "trained on whole recordings, tested on 3 s of speech", FULL, "middle-3s", FULL),
        Protocol(
            OTHER_WORDS, "trained on the first 45% of each recording, tested on the last 45%", "first-part", "last-part"
        ),
        Protocol(
            SAME_WORDS, "trained and tested on the first 45% of each recording", "first-part", "first-part", OTHER_WORDS
        ),
        Protocol(NON_SPEECH, "trained and tested on the pauses alone; should be near chance", "pauses", "pauses", FULL),
        Protocol(
            "leave-one-speaker-out",
            "projection and classifier refitted for each speaker; UBM, T and fusion members from the speaker's fold",
            FULL,
            FULL,
            FULL,
            refits_per_speaker=True,
        ),
    )
}


def protocol_named(name: str) -> Protocol:
    if name not in PROTOCOLS:
        raise InputError(f"there is no protocol {name}: choose from {', '.join(PROTOCOLS)}")
    return PROTOCOLS[name]
