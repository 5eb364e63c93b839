"""WSJCAM0: `si_tr/c02/c02c0201.wv1`, with each speaker's sex in an `.ifo` file or in a `spk2gender` at the root."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from isogloss.corpora.entries import Entry
from isogloss.corpora.folders import audio_files
from isogloss.errors import InputError
from isogloss.io.text_tables import read_pairs

UTTERANCES_PER_SPEAKER = 5  # as in the thesis
_NAME = re.compile(r"(c[0-4][0-9a-z])[0-9a-z]{5}\.wv1")


def _sexes(root: Path) -> dict[str, str]:
    sexes = {}
    for path in root.rglob("*.[iI][fF][oO]"):
        if match := re.search(r"(?i)Talker Sex\W*(\w+)", path.read_text("latin-1")):
            sexes[path.name[:3].lower()] = match[1]
    given = read_pairs(root / "spk2gender") if (root / "spk2gender").exists() else {}
    return sexes | {speaker.lower(): sex for speaker, sex in given.items()}


def entries(root: Path) -> Iterator[Entry]:
    """The head-mounted microphone, without the adaptation items, one of which is only noise."""
    files = {path.name.lower(): path for path in audio_files(root) if _NAME.fullmatch(path.name.lower())}
    sexes, taken = _sexes(root) if files else {}, Counter[str]()
    for name, path in sorted(files.items()):
        if (speaker := name[:3]) not in sexes:
            raise InputError(
                f"no .ifo file gives the sex of {speaker}: "
                f"add a line '{speaker} m' or '{speaker} f' to {root / 'spk2gender'}"
            )
        with path.open("rb") as file:
            if taken[speaker] < UTTERANCES_PER_SPEAKER and b"read-adaptation" not in file.read(1024):
                taken[speaker] += 1
                yield Entry(path, speaker, "british", sexes[speaker])
