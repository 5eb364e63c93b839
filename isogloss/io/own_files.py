"""Writing into folders that users work in too. Each lists what isogloss wrote there, and nothing else is ever lost."""

import json
import logging
import os
import shutil
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from isogloss.io.files import to_json, update_text
from isogloss.io.tracing import BACKUP, backup_of, note_output, set_aside

log = logging.getLogger(__name__)

LISTING = ".written.json"
# What a folder holds if it is from a release that kept no listing.
_EARLIER = (
    "model.json",
    "README.md",
    "config.json",
    "source.json",
    "labels.json",
    ".tsv",
    ".mat",
    ".dubm",
    ".ie",
    ".safetensors",
)


def checksum(path: Path) -> str:
    total = 0
    with path.open("rb") as stream:
        while block := stream.read(1 << 20):
            total = zlib.crc32(block, total)
        return f"{total:08x}-{stream.tell()}"


def _text_checksum(text: str) -> str:
    return f"{zlib.crc32(content := text.encode()):08x}-{len(content)}"


def files_under(directory: Path) -> list[str]:
    found = (path for path in directory.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(path.relative_to(directory).as_posix() for path in found)


def checksums(directory: Path) -> dict[str, str]:
    return {name: checksum(directory / name) for name in files_under(directory)}


def inside_experiment(directory: Path) -> bool:
    """Whether it is a listing that a recipe keeps of its corpus, or of a test corpus."""
    homes = (directory.parent, directory.parent.parent.parent)
    return directory.name == "corpus" and any((home / ".lock").exists() for home in homes)


def _listed(directory: Path) -> dict[str, list[str]]:
    return json.loads((directory / LISTING).read_bytes()) if (directory / LISTING).exists() else {}


def _list(directory: Path, listed: Mapping[str, list[str]]) -> None:
    update_text(directory / LISTING, to_json(listed), guarded=False)


def _is_own(path: Path, known: list[str]) -> bool:
    return path.is_file() and not path.is_symlink() and checksum(path) in known


def not_own(directory: Path, texts: Mapping[str, str | None]) -> list[str]:
    """The files that are there, and hold neither what isogloss wrote nor what it is about to."""
    listed = _listed(directory)
    return [
        name
        for name, text in texts.items()
        if os.path.lexists(directory / name)
        and not _is_own(directory / name, [*listed.get(name, []), _text_checksum(text or "")])
    ]


def adopt(directory: Path, names: list[str]) -> None:
    """Counts these files as isogloss's own, in a folder from a release that kept no listing."""
    if (present := [name for name in names if (directory / name).is_file()]) and not (directory / LISTING).exists():
        _list(directory, {name: [checksum(directory / name)] for name in present})


def write_own(directory: Path, texts: Mapping[str, str | None], last: bool = False) -> None:
    """Writes each text, or for None removes isogloss's file of that name. The `last` time, the listing goes too."""
    listed, others = _listed(directory), not_own(directory, texts)
    wanted = {name: [_text_checksum(text)] for name, text in texts.items() if text is not None}
    if any(wanted[name][0] not in listed.get(name, []) for name in wanted):  # first, in case of a kill
        _list(directory, listed | {name: listed.get(name, []) + wanted[name] for name in wanted})
    for name, text in texts.items():
        if text is None and name not in others:
            (directory / name).unlink(missing_ok=True)
        elif text is not None:
            if name in others:
                set_aside(directory / name)
            update_text(directory / name, text, guarded=False)
    if last:
        (directory / LISTING).unlink()
    else:
        _list(directory, {name: listed[name] for name in listed if name not in texts} | wanted)


def _carry_over(old: Path, new: Path) -> None:
    """Copies the user's files. One that has the name of a new file goes to the backup folder, which comes first."""
    listed = _listed(old)
    for name in sorted(files_under(old), key=lambda name: BACKUP not in name.split("/")):
        is_ours = (
            _is_own(old / name, listed.get(name, [])) if listed else name.endswith(_EARLIER) and BACKUP not in name
        )
        if is_ours or name == LISTING:
            continue
        place = backup_of(new / name) if (new / name).exists() else new / name
        place.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(old / name, place, follow_symlinks=False)
        if place != new / name:
            log.warning("%s is made anew, and yours is now %s", old / name, old / place.relative_to(new))


@contextmanager
def replaced_directory(path: Path) -> Iterator[Path]:
    """A folder built beside its place and then renamed, so that the place never holds a mix of old and new."""
    path = path.resolve()
    partial, old = path.with_name(f".{path.name}.partial"), path.with_name(f".{path.name}.old")
    if old.exists() and not path.exists():  # a run was killed between the two renames
        old.rename(path)
    for leftover in (partial, old):
        shutil.rmtree(leftover, ignore_errors=True)
    partial.mkdir()
    try:
        yield partial
        if written := checksums(partial):
            _list(partial, {name: [each] for name, each in written.items()})
        if path.exists():
            _carry_over(path, partial)
            path.rename(old)
        if any(partial.iterdir()):
            partial.rename(path)
        for name in written:
            note_output(path / name)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    shutil.rmtree(old, ignore_errors=True)
