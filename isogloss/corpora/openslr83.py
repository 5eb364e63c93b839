"""OpenSLR 83, UK and Ireland English dialects: `wef_12484_01482829612.wav`, in any folders."""

import re
from collections.abc import Iterator
from pathlib import Path

from isogloss.corpora.entries import Entry
from isogloss.corpora.folders import audio_files
from isogloss.io.files import read_text

_DIALECTS = {"ir": "irish", "mi": "midlands", "no": "northern", "sc": "scottish", "so": "southern", "we": "welsh"}
# Speaker numbers repeat across dialects and sexes, so the speaker is the whole prefix.
_STEM = re.compile(rf"(({'|'.join(_DIALECTS)})([fm])_\d+)_\d+")


def entries(root: Path) -> Iterator[Entry]:
    index = root / "line_index_all.csv"
    rows = [line.split(",", 2) for line in read_text(index).splitlines()] if index.exists() else []
    texts = {row[1].strip().lower(): row[2] for row in rows if len(row) == 3}
    for path in audio_files(root):
        if match := _STEM.fullmatch(path.stem.lower()):
            yield Entry(path, match[1], _DIALECTS[match[2]], match[3], text=texts.get(match[0], ""))
