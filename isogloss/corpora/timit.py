"""TIMIT, with its dialect regions as the accents: `train/dr1/fcjf0/sa1.wav`."""

import re
from collections.abc import Iterator
from pathlib import Path

from isogloss.corpora.entries import Entry
from isogloss.corpora.folders import audio_files

_SENTENCE = re.compile(r"/(train|test)/(dr[1-8])/([mf][a-z]{3}\d)/(s[aix]\d+)(?:\.wav)+$")


def entries(root: Path) -> Iterator[Entry]:
    """The corpus's own split is kept. So are the SA sentences, which were written to show dialect."""
    seen = set()
    for path in audio_files(root):
        match = _SENTENCE.search(path.absolute().as_posix().lower())
        if match and match.groups() not in seen:  # some copies have a converted twin, SA1.WAV.wav
            seen.add(match.groups())
            part, region, speaker, sentence = match.groups()
            yield Entry(path, speaker, region, speaker[0], part, sentence)
