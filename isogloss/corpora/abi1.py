"""ABI-1, Accents of the British Isles: `accents/brm_001/female/alw001/shortpassagea_CT.wav`."""

import re
from collections.abc import Iterator
from pathlib import Path

from isogloss.corpora.entries import Entry
from isogloss.corpora.folders import audio_files

_PASSAGE = re.compile(r"/([a-z]{3})_\d+/(female|male)/([^/]+)/shortpassage([abc])_ct\.wav$")
_REGIONS = {
    "scotland": "gla shl",
    "ireland": "roi uls",
    "wales": "nwa",
    "north_of_england": "brm eyk lan lvp ncl",
    "south_of_england": "crn ean ilo sse",
}
REGION_OF = {accent: region for region, accents in _REGIONS.items() for accent in accents.split()}


def entries(root: Path) -> Iterator[Entry]:
    for path in audio_files(root):
        if match := _PASSAGE.search(path.absolute().as_posix().lower()):
            accent, sex, name, passage = match.groups()
            # One folder name occurs twice in the corpus, so a speaker is accent, sex and name together.
            yield Entry(path, f"{accent}_{sex[0]}_{name}", accent, sex, text=f"passage {passage}")
