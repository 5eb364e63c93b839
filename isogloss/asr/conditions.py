"""The thesis's conditions: which adapted model each of them gives each test speaker."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from isogloss.asr.routing import DECISIONS, UNSURE, folder_name
from isogloss.io.data_dir import DataDir
from isogloss.io.files import read_text
from isogloss.io.text_tables import read_pairs

STANDARD_ACCENT = "standard_accent"


@dataclass(frozen=True)
class Condition:
    name: str
    meaning: str
    accents: dict[str, str]  # for each test speaker, whose model; UNSURE is the unadapted one
    to_speaker: bool = False


def model_name(accent: str) -> str:
    return "unadapted" if accent == UNSURE else f"accent-{folder_name(accent)}"


def conditions(data: Path, decisions: Path, seconds: Sequence[int]) -> list[Condition]:
    true, (usual, *others) = DataDir.read(data / "test").spk2lang(), seconds
    unadapted, standard = dict.fromkeys(true, UNSURE), read_text(data / STANDARD_ACCENT).strip()
    named = {each: read_pairs(decisions / f"{each}s" / DECISIONS) for each in seconds}
    return [
        Condition("B0", "unadapted", unadapted),
        Condition("B1", f"adapted to {standard}, whatever the accent", dict.fromkeys(true, standard)),
        Condition("B2", "adapted to the true accent", true),
        Condition("A0", f"adapted to the accent identified from up to {usual} s of speech", named[usual]),
        *(Condition(f"A0-{each}s", f"the same from up to {each} s", named[each]) for each in others),
        Condition("S0", "unadapted, then unsupervised MLLR to the speaker", unadapted, True),
        Condition("BS", "B2, then unsupervised MLLR to the speaker", true, True),
        Condition("AS", "A0, then unsupervised MLLR to the speaker", named[usual], True),
    ]


def decodings(wanted: Sequence[Condition]) -> list[tuple[str, str, bool]]:
    """Conditions that give a speaker the same model share one decoding."""
    found: dict[tuple[str, str], bool] = {}
    for each in wanted:
        for speaker, accent in each.accents.items():
            pair = model_name(accent), folder_name(speaker)
            found[pair] = found.get(pair, False) or each.to_speaker
    return [(*pair, found[pair]) for pair in sorted(found)]
