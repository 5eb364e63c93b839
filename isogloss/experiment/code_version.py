"""A checksum of all the code that a job can run, so that an upgrade or an edit is never called up to date."""

import hashlib
import sys
from functools import cache
from pathlib import Path

from isogloss.installation import PACKAGE, RESOURCES

_LIBRARIES = ("av", "deap", "numpy", "onnxruntime", "pocketsphinx", "scikit_learn", "scipy", "soundfile", "soxr")


@cache
def code_version() -> str:
    """Of the package with its shipped models, the executables, and the versions of the libraries that compute."""
    digest = hashlib.sha256()
    sources = {path for kind in ("py", "npz", "mat") for path in PACKAGE.rglob(f"*.{kind}")} | set(
        RESOURCES.glob("bin/*.py")
    )
    for content in sorted(map(Path.read_bytes, sources)):
        digest.update(content)
    # The folders' names hold the versions, and listing them is far quicker than importlib.metadata.
    installed = {path.name for folder in sys.path if folder for path in Path(folder).glob("*.dist-info")}
    digest.update(" ".join(sorted(name for name in installed if name.partition("-")[0] in _LIBRARIES)).encode())
    return digest.hexdigest()[:24]
