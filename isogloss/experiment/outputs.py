"""Telling the outputs that jobs wrote from those that a user put in their place, which a job must not overwrite."""

import os
from collections.abc import Iterable
from pathlib import Path

from isogloss.experiment.layout import Layout
from isogloss.files import read_json, to_json, update_text
from isogloss.kaldi.data_dir import FILES
from isogloss.own_files import BACKUP, adopt, files_under, set_aside

_BEING_WRITTEN: list[int] = []


def _stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


class Outputs:
    """The size and time of each output, as its job left it."""

    def __init__(self, layout: Layout) -> None:
        self._root, self._file = layout.root, layout.root / "log" / "outputs.json"
        self._stamps: dict[str, list[int]] = read_json(self._file) if self._file.exists() else {}

    def _name(self, path: Path) -> str:
        return os.path.relpath(path, self._root)

    def save(self) -> None:
        update_text(self._file, to_json(self._stamps))

    def finished(self, paths: Iterable[Path], record: Path) -> None:
        """A file that is newer than its job's record is no longer the job's."""
        for path in paths:
            if self._stamps.get(name := self._name(path)) == _BEING_WRITTEN:
                stamp = _stamp(path)
                self._stamps[name] = stamp if path.stat().st_ctime_ns <= record.stat().st_ctime_ns else [0, 0]

    def make_room(self, paths: Iterable[Path]) -> None:
        for path in paths:
            known = self._stamps.get(self._name(path))
            if path.is_file() and known != _BEING_WRITTEN and known != _stamp(path):
                set_aside(path)
            self._stamps[self._name(path)] = _BEING_WRITTEN

    def take_over(self) -> None:
        """For an experiment from a release that kept no such list, or one that was copied without its times."""
        if not self._file.exists():
            for listing in [*self._root.rglob("wav.scp")]:
                if self._name(listing).partition("/")[0] in ("corpus", "data", "shards", "test"):
                    adopt(listing.parent, [*FILES, "spk2utt", "sample_rate", "classes"])
            adopt(self._root, ["results.tsv"])
            names = (name for name in files_under(self._root) if not name.startswith("log/") and BACKUP not in name)
            self._stamps = {name: _stamp(self._root / name) for name in names if (self._root / name).is_file()}
        now = {
            name: _stamp(self._root / name)
            for name, old in self._stamps.items()
            if old and (self._root / name).exists()
        }
        if len(now) > 4 and not any(stamp == self._stamps[name] for name, stamp in now.items()):
            self._stamps |= {name: stamp for name, stamp in now.items() if stamp[0] == self._stamps[name][0]}
        self.save()
