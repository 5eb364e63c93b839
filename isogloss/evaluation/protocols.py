"""Protocols: which excerpts of the recordings are trained on, and which are tested."""

from collections.abc import Sequence
from dataclasses import dataclass

from isogloss.errors import InputError

FULL, PAUSES, COPIES = "full", "pauses", "copies"


@dataclass(frozen=True)
class Protocol:
    name: str
    meaning: str
    trains_on: str
    tests_on: str
    # The protocol on whose inner folds the fusion's members are chosen, if not on its own.
    members_from: str = ""
    refits_per_speaker: bool = False

    @property
    def chooser(self) -> str:
        return self.members_from or self.name


OTHER_WORDS, SAME_WORDS, NON_SPEECH = "other-words", "other-words-control", "non-speech"
OTHER_CORPUS = "other-corpus"
PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        Protocol(FULL, "whole recordings of new speakers", FULL, FULL),
        Protocol(OTHER_CORPUS, "each corpus in turn, trained on the others; it runs if there are several", FULL, FULL),
        Protocol("30s", "trained and tested on the first 30 s of speech", "30s", "30s"),
        Protocol("10s", "trained and tested on 10 s segments of speech", "10s", "10s"),
        Protocol("3s", "trained and tested on 3 s segments of speech", "3s", "3s"),
        Protocol("clip-10s", "trained on whole recordings, tested on 10 s of speech", FULL, "middle-10s", FULL),
        Protocol("clip-3s", "trained on whole recordings, tested on 3 s of speech", FULL, "middle-3s", FULL),
        Protocol(
            OTHER_WORDS, "trained on the first 45% of each recording, tested on the last 45%", "first-part", "last-part"
        ),
        Protocol(
            SAME_WORDS, "trained and tested on the first 45% of each recording", "first-part", "first-part", OTHER_WORDS
        ),
        Protocol(NON_SPEECH, "trained and tested on the pauses alone; should be near chance", PAUSES, PAUSES, FULL),
        Protocol(
            COPIES, "tested on varied copies of the recordings; it runs if --copies is above 0", FULL, COPIES, FULL
        ),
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


def wanted_protocols(names: Sequence[str], copies: int = 0) -> list[Protocol]:
    """Those named, with `full`, `other-corpus` and any that they take their members from."""
    if unknown := [name for name in names if name not in PROTOCOLS]:
        raise InputError(f"there is no protocol {unknown[0]}: choose from {', '.join(PROTOCOLS)}")
    wanted = {FULL, OTHER_CORPUS, *names, *(PROTOCOLS[name].chooser for name in names)} - {COPIES}
    wanted |= {COPIES} if copies else set()
    return [protocol for protocol in PROTOCOLS.values() if protocol.name in wanted]


def excerpts_for(names: Sequence[str], copies: int) -> list[str]:
    return sorted({excerpt for each in wanted_protocols(names, copies) for excerpt in (each.trains_on, each.tests_on)})
