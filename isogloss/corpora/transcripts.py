"""What was said in a recording, for corpora that keep it in a file beside the audio."""

import html
import re
from functools import lru_cache
from pathlib import Path

from isogloss.corpora.entries import Entry
from isogloss.io.files import read_text


@lru_cache(maxsize=8)
def _by_name(folder: Path) -> dict[str, Path]:
    return {path.name.lower(): path for path in folder.glob("*")}


def beside(entry: Entry) -> str:
    """From a `.txt` or a Transcriber `.trs` file of the same name, with or without ABI-1's `_CT`."""
    stem, files = re.sub(r"\.wav$", "", entry.path.stem.lower()), _by_name(entry.path.parent)
    for name in (f"{each}.{kind}" for kind in ("txt", "trs") for each in (stem, stem.removesuffix("_ct"))):
        if name.endswith(".trs") and name in files:  # Transcriber's own encoding
            return html.unescape(re.sub(r"<[^>]*>", " ", files[name].read_text("latin-1")))
        if name in files:
            return re.sub(r"^0 \d+ ", "", read_text(files[name]))  # TIMIT starts with a range of samples
    return ""


def listed_or_beside(entry: Entry) -> str:
    return entry.text or (beside(entry) if entry.is_whole else "")
