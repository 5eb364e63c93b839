"""What there is to classify at a path: all that a recipe takes as a corpus, with no need for labels."""

import io
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from isogloss.corpora import annotations, folders, kaldi_dir, sheet
from isogloss.corpora.entries import Entry, word
from isogloss.corpora.listing import sheet_at
from isogloss.errors import InputError, some_of
from isogloss.io.data_dir import DataDir, Segment
from isogloss.io.text_tables import read_pairs
from isogloss.io.utterances import Source


class Input(NamedTuple):
    source: Source
    speakers: dict[str, str]  # of its parts, where they are known


def _whole(name: str, location: Path | io.BytesIO) -> Input:
    return Input((location, [(name, Segment(name))]), {})


def _of_tables(wav_scp: Path) -> Iterator[Input]:
    """A `segments` and a `utt2spk` beside a `wav.scp` belong to it."""
    beside = (wav_scp.with_name(name) for name in ("segments", "utt2spk"))
    data = DataDir(
        read_pairs(wav_scp),
        *(read_pairs(each) if wav_scp.name == "wav.scp" and each.exists() else {} for each in beside),
    )
    recordings, locations = data.by_recording(), kaldi_dir.anchored(data.wav, wav_scp.parent)
    if unknown := sorted(recordings.keys() - data.wav.keys()):
        raise InputError(f"its segments name recordings that wav.scp lacks: {some_of(unknown)}")
    return (Input((locations[key], recordings[key]), data.utt2spk) for key in data.wav if key in recordings)


def _of_entries(entries: Iterable[Entry]) -> Iterator[Input]:
    """A part is named as in a URL: `call.wav#t=12,30&channel=0`."""
    recordings: dict[Path, dict[str, Segment]] = defaultdict(dict)
    speakers: dict[str, str] = {}
    for entry in entries:
        part = Segment(str(entry.path), entry.start, entry.end, entry.channel)
        times = f"t={part.start:.10g}" + f",{part.end:.10g}" * (part.end >= 0)
        marks = [times] * (replace(part, channel=None) != Segment(part.recording))
        marks += [f"channel={part.channel}"] * (part.channel is not None)
        name = part.recording + "#" * bool(marks) + "&".join(marks)
        if marks and speakers.get(name, word(entry.speaker)) != word(entry.speaker):  # two speak at once
            name += f"&speaker={word(entry.speaker)}"
        recordings[entry.path][name], speakers[name] = part, word(entry.speaker)
    return (Input((file, list(parts.items())), speakers) for file, parts in recordings.items())


def _of_annotation(path: Path, tier: str) -> Iterator[Entry]:
    """`A` in one recording is not `A` in the next, so a speaker's name starts with the recording's."""
    for annotation in annotations.read_annotations(path):
        audio, speakers = annotation.audio(), annotation.speakers(tier)
        annotation.require_within(audio, speakers)
        turns = sorted((turn, speaker.name) for speaker in speakers for turn in speaker.turns())
        for turn, name in turns:
            yield Entry(
                audio,
                f"{str(audio)[-150:]}#{name[:40]}".rstrip("#"),
                "",
                start=turn.start,
                end=turn.end,
                channel=annotation.channel,
            )


def inputs_at(name: str, tier: str = "", by_speaker: bool = False) -> Iterator[Input]:
    """`tier` picks one of each annotation. A folder's sheet is read if it is needed, for its turns or its speakers."""
    path = Path(name)
    if name == "-":
        stream = io.BytesIO(sys.stdin.buffer.read())
        stream.name = "standard input"
        return iter([_whole(name, stream)])
    if not path.is_dir():
        if path.suffix.lower() in sheet.SUFFIXES:
            return _of_entries(sheet.entries(path))
        if path.suffix.lower() in annotations.SUFFIXES:
            return _of_entries(_of_annotation(path, tier))
        return _of_tables(path) if path.suffix == ".scp" else iter([_whole(name, path)])
    if (path / "wav.scp").exists():
        return _of_tables(path / "wav.scp")
    if all((path / part / "wav.scp").exists() for part in ("train", "test")):
        return (source for part in ("train", "test") for source in _of_tables(path / part / "wav.scp"))
    if (listed := sheet_at(path)) and (by_speaker or sheet.lists_turns(listed)):
        return _of_entries(sheet.entries(listed))
    return (_whole(str(file), file) for file in folders.audio_files(path))
