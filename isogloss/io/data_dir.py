"""Kaldi data directories: read once into one object, checked, and written in Kaldi's order."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from isogloss.errors import InputError, some_of
from isogloss.io.own_files import write_own
from isogloss.io.text_tables import format_pairs, read_pairs
from isogloss.io.tracing import is_there

# Each file's name, and the field that holds it.
FILES = {
    "wav.scp": "wav",
    "segments": "segments",
    "utt2spk": "utt2spk",
    "utt2lang": "utt2lang",
    "spk2gender": "spk2gender",
    "spk2fold": "spk2fold",
    "spk2group": "spk2group",
    "spk2corpus": "spk2corpus",
    "text": "text",
    "utt2words": "utt2words",
    "utt2phones": "utt2phones",
    "lang2region": "lang2region",
}
BY_UTTERANCE = [name for name in FILES if name.startswith("utt2") or name in ("segments", "text")]
BY_SPEAKER = [name for name in FILES if name.startswith("spk2")]


@dataclass(frozen=True)
class Segment:
    recording: str
    start: float = 0.0
    end: float = -1.0  # -1 is the recording's end
    channel: int | None = None  # from 0; with none, the channels are mixed

    @classmethod
    def parse(cls, utterance: str, line: str) -> "Segment":
        try:
            recording, start, end, *more = line.split()
            (channel,) = map(int, more) if more else (None,)
            segment = cls(recording, float(start), float(end), channel)
        except ValueError:
            raise InputError(
                f"segments: write '{utterance} {line}' as utterance, recording, start and end in seconds, "
                "and any channel, from 0"
            ) from None
        if not (segment.start >= 0 and (segment.end == -1 or segment.start < segment.end < math.inf)):
            raise InputError(
                f"segments: {utterance} runs from {start} to {end}; the start should be 0 or more, and before the end"
            )
        if channel is not None and channel < 0:
            raise InputError(f"segments: {utterance} has the channel {channel}, and channels count from 0")
        return segment

    def line(self) -> str:
        return f"{self.recording} {self.start:.10g} {self.end:.10g}" + f" {self.channel}" * (self.channel is not None)


@dataclass
class DataDir:
    wav: dict[str, str] = field(default_factory=dict)
    segments: dict[str, str] = field(default_factory=dict)
    utt2spk: dict[str, str] = field(default_factory=dict)
    utt2lang: dict[str, str] = field(default_factory=dict)
    spk2gender: dict[str, str] = field(default_factory=dict)
    spk2fold: dict[str, str] = field(default_factory=dict)
    text: dict[str, str] = field(default_factory=dict)
    lang2region: dict[str, str] = field(default_factory=dict)
    spk2group: dict[str, str] = field(default_factory=dict)  # speakers who share a recording, and so a fold
    spk2corpus: dict[str, str] = field(default_factory=dict)  # only if there are several
    utt2words: dict[str, str] = field(default_factory=dict)  # each one's start, end and text, where they are known
    utt2phones: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, directory: Path) -> "DataDir":
        if not directory.is_dir():
            raise InputError(f"{directory} is not a data directory: there is no such folder")
        present = {name: held for name, held in FILES.items() if is_there(directory / name)}
        return cls(**{held: read_pairs(directory / name, allow_empty=name == "text") for name, held in present.items()})

    def tables(self) -> dict[str, str | None]:
        """Each file's text, or None if it should not be there."""
        tables = {name: getattr(self, held) for name, held in FILES.items()}
        tables["spk2utt"] = {speaker: " ".join(utterances) for speaker, utterances in self.spk2utt().items()}
        return {name: format_pairs(table) or None for name, table in tables.items()}

    def write(self, directory: Path) -> None:
        write_own(directory, self.tables())

    def spk2utt(self) -> dict[str, list[str]]:
        spoken = defaultdict(list)
        for utterance in sorted(self.utt2spk):
            spoken[self.utt2spk[utterance]].append(utterance)
        return dict(spoken)

    def spk2lang(self) -> dict[str, str]:
        return {self.utt2spk[utterance]: label for utterance, label in self.utt2lang.items()}

    def group(self, utterance: str) -> str:
        """Utterances of one group have a speaker or a recording in common, so they are not independent."""
        return self.spk2group.get(self.utt2spk[utterance], self.utt2spk[utterance])

    def speakers_by_class(self) -> Counter[str]:
        return Counter(label for label, _ in {(label, self.utt2spk[key]) for key, label in self.utt2lang.items()})

    def has_one_text(self) -> bool:
        """Whether most utterances are of a text that most speakers read."""
        readers, texts = defaultdict(set), {key: text.casefold() for key, text in self.text.items() if text}
        for utterance, text in texts.items():
            readers[text].add(self.utt2spk[utterance])
        half = len(set(self.utt2spk.values())) / 2
        return sum(len(readers[text]) > half for text in texts.values()) > len(self.utt2spk) / 2

    def classes(self) -> list[str]:
        return sorted(set(self.utt2lang.values()))

    def segment(self, utterance: str) -> Segment:
        return Segment.parse(utterance, self.segments[utterance]) if self.segments else Segment(utterance)

    def close_segments(self, seconds: Callable[[str], float]) -> None:
        """Gives an end to each segment that lasts to its recording's. Kaldi's validate_data_dir.sh refuses -1."""
        for key in self.segments:
            if (segment := self.segment(key)).end < 0:
                self.segments[key] = replace(
                    segment, end=math.ceil(1000 * (segment.start + seconds(key))) / 1000
                ).line()

    def by_recording(self) -> dict[str, list[tuple[str, Segment]]]:
        """Each recording's utterances, so that it is decoded once."""
        parts = defaultdict(list)
        for utterance in sorted(self.segments or self.wav):
            segment = self.segment(utterance)
            parts[segment.recording].append((utterance, segment))
        return dict(parts)

    def audio_only(self, utterances: Iterable[str]) -> "DataDir":
        part = self.subset(utterances)
        return DataDir(part.wav, part.segments)

    def subset(self, utterances: Iterable[str]) -> "DataDir":
        kept = set(utterances)
        speakers = {self.utt2spk[utterance] for utterance in kept & self.utt2spk.keys()}
        recordings = {self.segment(utterance).recording for utterance in kept}

        def only(table: dict[str, str], keys: set[str]) -> dict[str, str]:
            return {key: table[key] for key in sorted(keys & table.keys())}

        by_utterance = {name: only(getattr(self, name), kept) for name in BY_UTTERANCE}
        by_speaker = {name: only(getattr(self, name), speakers) for name in BY_SPEAKER}
        return DataDir(only(self.wav, recordings), **by_utterance, **by_speaker, lang2region=self.lang2region)


def _key_faults(name: str, keys: Iterable[str], source: str, wanted: Iterable[str]) -> Iterator[str]:
    if missing := sorted(set(wanted) - set(keys)):
        yield f"{name} lacks {some_of(missing)}: add a line for each, or remove them from {source}"
    if extra := sorted(set(keys) - set(wanted)):
        yield f"{name} has {some_of(extra)}, which {source} lacks: remove those lines, or add them to {source}"


def _form_faults(path: Path) -> Iterator[str]:
    content = path.read_bytes()
    lines = content.split(b"\n")
    keys = [line.split()[0] for line in lines if line.strip()]
    if b"\r" in content or content.startswith(b"\xef\xbb\xbf"):
        yield f"{path.name} has Windows line ends or a byte-order mark: save it as plain UTF-8 with Unix line ends"
    if lines[-1] or len(keys) < len(lines) - 1:
        yield f"{path.name} has a blank line, or no newline at its end: give it one full line for each key"
    if keys != sorted(set(keys)):
        yield f"{path.name} is not sorted, or repeats a key: run LC_ALL=C sort -u -o {path.name} {path.name}"


def word_faults(name: str, table: Mapping[str, str]) -> Iterator[str]:
    if wide := [key for key, value in table.items() if len(value.split()) > 1]:
        yield f"{name} has more than two columns at {some_of(wide)}: give each key one word"


def faults(directory: Path) -> list[str]:
    """All that Kaldi's programs or ours would trip on in a data directory, each with its remedy."""
    data = DataDir.read(directory)
    if not data.utt2spk:
        return ["utt2spk is missing or empty: write a line of 'utterance speaker' for each utterance"]
    names = [name for name in (*FILES, "spk2utt", "feats.scp", "vad.scp") if (directory / name).exists()]
    found = [fault for name in names for fault in _form_faults(directory / name)]
    for name in ("utt2spk", "utt2lang", "spk2fold"):
        found += word_faults(name, getattr(data, name))
    if not data.wav and "feats.scp" not in names:
        found.append(
            "there is neither a wav.scp nor a feats.scp: write a wav.scp with a line of 'utterance path' for each"
        )
    by_utterance = {"segments" if data.segments else "wav.scp", "utt2lang", "text", "feats.scp", "vad.scp"}
    for name in names:
        if name in by_utterance or name in ("spk2gender", "spk2fold"):
            wanted = data.utt2spk.keys() if name in by_utterance else data.utt2spk.values()
            found += _key_faults(name, read_pairs(directory / name, allow_empty=True), "utt2spk", wanted)
    if data.segments and data.wav:
        found += _key_faults("wav.scp", data.wav, "segments", data.by_recording())
    if (
        "spk2utt" not in names
        or {key: line.split() for key, line in read_pairs(directory / "spk2utt").items()} != data.spk2utt()
    ):
        found.append("spk2utt is missing, or is not the inverse of utt2spk: list each speaker's utterances in order")
    if (speakers := [data.utt2spk[utterance] for utterance in sorted(data.utt2spk)]) != sorted(speakers):
        found.append("utt2spk is in one order by utterance and another by speaker: name utterances '<speaker>-<rest>'")
    if odd := [speaker for speaker, gender in data.spk2gender.items() if gender not in ("m", "f")]:
        found.append(f"spk2gender has other values than m and f, for {some_of(odd)}: use those two, or remove the file")
    if homes := [key for key, location in data.wav.items() if location.startswith("~")]:
        found.append(f"wav.scp starts a path with ~ at {some_of(homes)}: write the path in full")
    return found
