"""What there is to classify at a path: all that a recipe takes as a corpus, with no need for labels."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from isogloss.corpora import folders, kaldi_dir, sheet
from isogloss.corpora.listing import sheet_at
from isogloss.errors import InputError, some_of
from isogloss.io.data_dir import DataDir, Segment
from isogloss.io.text_tables import read_pairs
from isogloss.io.utterances import Source


def _whole(name: str, location: str | Path) -> Source:
    return location, [(name, Segment(name))]


def _of_tables(wav_scp: Path) -> Iterator[Source]:
    """A `segments` beside a `wav.scp` belongs to it."""
    segments = wav_scp.with_name("segments")
    data = DataDir(read_pairs(wav_scp), read_pairs(segments) if wav_scp.name == "wav.scp" and segments.exists() else {})
    recordings, locations = data.by_recording(), kaldi_dir.anchored(data.wav, wav_scp.parent)
    if unknown := sorted(recordings.keys() - data.wav.keys()):
        raise InputError(f"its segments name recordings that wav.scp lacks: {some_of(unknown)}")
    return ((locations[key], recordings[key]) for key in data.wav if key in recordings)


def _of_sheet(path: Path) -> Iterator[Source]:
    """A part is named as in a URL: `call.wav#t=12,30&channel=0`."""
    recordings: dict[Path, dict[str, Segment]] = {}
    for entry in sheet.entries(path):
        part = Segment(str(entry.path), entry.start, entry.end, entry.channel)
        times = f"t={part.start:.10g}" + f",{part.end:.10g}" * (part.end >= 0)
        marks = [times] * (replace(part, channel=None) != Segment(part.recording))
        marks += [f"channel={part.channel}"] * (part.channel is not None)
        recordings.setdefault(entry.path, {})[part.recording + "#" * bool(marks) + "&".join(marks)] = part
    return ((file, list(parts.items())) for file, parts in recordings.items())


def sources_at(name: str) -> Iterator[Source]:
    path = Path(name)
    if not path.is_dir():
        if path.suffix.lower() in sheet.SUFFIXES:
            return _of_sheet(path)
        return _of_tables(path) if path.suffix == ".scp" else iter([_whole(name, path)])
    if (path / "wav.scp").exists():
        return _of_tables(path / "wav.scp")
    if all((path / part / "wav.scp").exists() for part in ("train", "test")):
        return (source for part in ("train", "test") for source in _of_tables(path / part / "wav.scp"))
    if (listed := sheet_at(path)) and sheet.lists_turns(listed):
        return _of_sheet(listed)
    return (_whole(str(file), file) for file in folders.audio_files(path))
