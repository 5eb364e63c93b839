"""A checksum of all the code that a job can run, so that an upgrade or an edit is never called up to date."""

import hashlib
import os
import sys
from functools import cache
from pathlib import Path

from isogloss.installation import LINKS_VARIABLE, PACKAGE, RESOURCES

_LIBRARIES = ("av", "deap", "numpy", "onnxruntime", "pocketsphinx", "scikit_learn", "scipy", "soundfile", "soxr")


def _adds_links(installed: Path) -> bool:
    return (points := installed / "entry_points.txt").exists() and b"[isogloss.links]" in points.read_bytes()


@cache
def code_version() -> str:
    """Of the package and its models, the executables, the user's links, and the libraries' versions."""
    digest = hashlib.sha256()
    sources = {path for kind in ("py", "npz", "mat") for path in PACKAGE.rglob(f"*.{kind}")} | set(
        RESOURCES.glob("bin/*.py")
    )
    sources |= {path for path in [Path(os.environ.get(LINKS_VARIABLE, ""))] if path.is_file()}
    for content in sorted(map(Path.read_bytes, sources)):
        digest.update(content)
    # The folders' names hold the versions, and listing them is far quicker than importlib.metadata.
    installed = {path for folder in sys.path if folder for path in Path(folder).glob("*.dist-info")}
    used = (path.name for path in installed if path.name.partition("-")[0] in _LIBRARIES or _adds_links(path))
    digest.update(" ".join(sorted(set(used))).encode())
    return digest.hexdigest()[:24]
