"""Encoded windows of audio, kept between experiments. Losing any of them costs only time."""

import hashlib
import os
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from isogloss.arrays import Array

CACHE_VARIABLE = "ISOGLOSS_CACHE"
MOST_BYTES = 20_000_000_000


def cache_folder() -> Path | None:
    """An empty `ISOGLOSS_CACHE` turns the cache off."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "isogloss")
    return Path(chosen, "encodings") if (chosen := os.environ.get(CACHE_VARIABLE, usual)) else None


def _store(path: Path, frames: Array) -> None:
    partial = path.with_suffix(f".{uuid.uuid4().hex}")  # other jobs may be writing the same window
    with suppress(OSError):
        path.parent.parent.mkdir(0o700, parents=True, exist_ok=True)  # encodings tell what was said
        path.parent.mkdir(exist_ok=True)
        try:
            with partial.open("wb") as stream:
                np.save(stream, frames)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def cached(
    folder: Path, encoder: str, samples: Array, layers: Sequence[int], encode: Callable[[], list[Array]]
) -> list[Array]:
    """Each layer's frames. `encoder` names all that they depend on besides the samples."""
    key = hashlib.sha256(encoder.encode() + samples.tobytes()).hexdigest()[:32]
    paths = [folder / key[:2] / f"{key}.{layer}.npy" for layer in layers]
    with suppress(OSError, ValueError, EOFError):
        found = [np.load(path, allow_pickle=False) for path in paths]
        for path in paths:
            with suppress(OSError):
                os.utime(path)
        return found
    for path, frames in zip(paths, found := encode(), strict=True):
        _store(path, frames)
    return found


def prune(folder: Path, most_bytes: int = MOST_BYTES) -> None:
    """Removes those that have gone unused for longest."""
    with suppress(OSError):
        total = 0
        for status, path in sorted(
            ((path.stat(), path) for path in folder.glob("??/*.npy")), key=lambda x: -x[0].st_mtime
        ):
            if (total := total + status.st_size) > most_bytes:
                path.unlink()
