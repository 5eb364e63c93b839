"""Finding audio files, and a corpus that is only folders: `accent/speaker/*`."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from isogloss.corpora.entries import Entry, check_size, label
from isogloss.errors import InputError

_AUDIO_NAME = re.compile(
    r"[^.].*\.(wave?|flac|mp3|og[ga]|opus|m4a|mp4|aac|wma|webm|amr|3gp|aiff?|au|caf|sph|wv[12])",
    re.IGNORECASE | re.DOTALL,
)


def audio_files(root: Path) -> Iterator[Path]:
    """At any depth, in order. Hidden files are passed over, and linked folders are entered once."""
    seen = set()

    def fail(error: OSError) -> None:
        raise error

    for folder, subfolders, names in os.walk(root, followlinks=True, onerror=fail):
        if (real := os.path.realpath(folder)) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith(".") and name != "__MACOSX")
        yield from (Path(folder, name) for name in sorted(names) if _AUDIO_NAME.fullmatch(name))


def entries(root: Path) -> Iterator[Entry]:
    found = []
    for path in audio_files(root):
        if len(parts := path.relative_to(root).parts) < 3:
            raise InputError(
                f"{path} is not in a folder accent/speaker/: move it into one, or list the recordings in a labels.csv"
            )
        found.append((path, label(parts[0]), parts[1]))
        check_size(len(found))
    if {"train", "test"} <= {accent for _, accent, _ in found}:
        raise InputError(
            f"{root} has folders train and test, which cannot be accents: "
            "list the recordings in a labels.csv with a fold column"
        )
    # Folders such as uk/01 and usa/01 are different people.
    homes = Counter(speaker.casefold() for _, speaker in {(accent, speaker) for _, accent, speaker in found})
    return (
        Entry(path, f"{accent}_{speaker}" if homes[speaker.casefold()] > 1 else speaker, accent, gender=accent)
        for path, accent, speaker in found
    )
