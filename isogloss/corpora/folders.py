"""Finding audio files, and a corpus that is only folders: `accent/speaker/*`."""

import glob
import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from isogloss.corpora.entries import Entry, check_size, label, person
from isogloss.errors import InputError

_AUDIO_NAME = re.compile(
    r"\.(wave?|flac|mp[234]|og[gav]|opus|m4[abv]|aac|wm[av]|webm|amr|awb|3g[p2]|aif[fc]?|au|caf|sph|wv[12]?|mov|mk[av]"
    r"|avi|gsm|g72[239]|raw|pcm|ul|al|ulaw|alaw|sln|vox)",
    re.IGNORECASE,
)
_OTHER_NAME = re.compile(
    r"\.(txt|[ct]sv|phn|wrd|textgrid|eaf|pfsx|rttm|json|ark|npy|pdf|png|jpe?g|docx|xlsx|zip|gz|tar)", re.IGNORECASE
)


def _is_audio(path: Path) -> bool:
    """By its name if that is a usual one, so that a damaged recording is still named. Otherwise by its content."""
    if _AUDIO_NAME.fullmatch(path.suffix):
        return True
    if _OTHER_NAME.fullmatch(path.suffix) or not path.is_file():
        return False
    with path.open("rb") as stream:
        if not re.search(rb"[\0-\x08]", stream.read(4096)):  # text
            return False
        from isogloss.io.decoding.ffmpeg import has_sound

        stream.seek(0)
        return has_sound(stream)


def audio_named(folder: Path, stem: str) -> Path | None:
    """The recording that has this name before its suffix. Of several, a WAV is the likeliest original."""
    found = [path for path in folder.glob(f"{glob.escape(stem)}.*") if path.stem == stem and _is_audio(path)]
    return min(found, key=lambda path: (path.suffix.lower() != ".wav", path), default=None)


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
        yield from filter(_is_audio, (Path(folder, name) for name in sorted(names) if not name.startswith(".")))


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
    homes = Counter(person(speaker) for _, speaker in {(accent, speaker) for _, accent, speaker in found})
    return (
        Entry(path, f"{accent}_{speaker}" if homes[person(speaker)] > 1 else speaker, accent, gender=accent)
        for path, accent, speaker in found
    )
