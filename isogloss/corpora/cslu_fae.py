"""CSLU Foreign Accented English: `FAR00100.wav` at any depth, a call a speaker. The class is the first language."""

import re
from collections.abc import Iterator
from pathlib import Path

from isogloss.corpora.entries import Entry
from isogloss.corpora.folders import audio_files

REPORTED = ("cantonese", "hindi", "russian")  # the Stanford report's three
LANGUAGES = {
    "ar": "arabic", "bp": "brazilian_portuguese", "ca": "cantonese", "cz": "czech", "fa": "farsi", "fr": "french",
    "ge": "german", "hi": "hindi", "hu": "hungarian", "in": "indonesian", "it": "italian", "ja": "japanese",
    "ko": "korean", "ma": "mandarin", "my": "malay", "po": "polish", "pp": "iberian_portuguese", "ru": "russian",
    "sd": "swedish", "sp": "spanish", "sw": "swahili", "ta": "tamil", "vi": "vietnamese",
}  # fmt: skip
_NAME = re.compile(rf"f({'|'.join(LANGUAGES)})\d{{5}}\.wav")


def _gender(notes: Path | None) -> str:
    match = re.search(r"(?i)\bgender\s+(\w+)", notes.read_text("latin-1")) if notes else None
    return match[1] if match else ""


def entries(root: Path) -> Iterator[Entry]:
    calls = {path.stem.lower(): path for path in audio_files(root) if _NAME.fullmatch(path.name.lower())}
    notes = {path.stem.lower(): path for path in root.rglob("*.[iI][nN][fF]")} if calls else {}
    for name, path in sorted(calls.items()):
        # The corpus's documents name an .inf file both with the F and without.
        yield Entry(path, name, LANGUAGES[name[1:3]], _gender(notes.get(name) or notes.get(name[1:])))
