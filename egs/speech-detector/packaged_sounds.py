"""The music and effects of Debian's packages that `sounds.tsv` lists, once `run.sh` has unpacked them."""

from collections import defaultdict
from fnmatch import fnmatchcase
from pathlib import Path

from isogloss.corpora.folders import audio_files
from isogloss.errors import InputError
from isogloss.io.files import read_tsv


def packaged_sounds(root: Path, use: str) -> dict[str, list[Path]]:
    """The files of each kind. No package serves more than one use: train, tune or test."""
    found: dict[str, list[Path]] = defaultdict(list)
    for row in read_tsv(Path(__file__).with_name("sounds.tsv")):
        if row["use"] == use:
            listed = audio_files(root / row["package"])
            files = [path for path in listed if fnmatchcase(str(path.relative_to(root)), row["files"])]
            if not files:
                raise InputError(f"{root / row['package']} has no audio that matches {row['files']}")
            found[row["kind"]] += [path for path in files if not path.is_symlink()]
    return found
