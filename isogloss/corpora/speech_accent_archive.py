"""The Speech Accent Archive: `speakers_all.csv`, and `recordings/<filename>.<ext>` at any depth."""

import logging
from collections.abc import Iterator
from pathlib import Path

from isogloss.corpora.entries import Entry, label
from isogloss.corpora.folders import audio_files
from isogloss.corpora.sheet import read_sheet

log = logging.getLogger(__name__)

SHEET = "speakers_all.csv"


def entries(root: Path) -> Iterator[Entry]:
    """The class is the native language or, where that is English, the country."""
    if not (root / SHEET).exists():
        return
    recordings = {path.stem.lower(): path for path in audio_files(root)}
    absent = 0
    for _, row in read_sheet(root / SHEET, ("filename", "native_language", "country"), ("gender",)):
        accent = row["country"] if label(row["native_language"]) == "english" else row["native_language"]
        # Some files are absent without being flagged so, and one row of the public sheet says "famale".
        if (path := recordings.pop(row["filename"].lower(), None)) and accent:
            yield Entry(
                path, row["filename"], accent, row["gender"].replace("famale", "female"), text="please call stella"
            )
        else:
            absent += 1
    if absent:
        log.info("%d rows of %s have no recording or no class", absent, SHEET)
