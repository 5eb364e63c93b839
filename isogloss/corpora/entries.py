"""From a list of labelled recordings, however it was found, to a data directory."""

import hashlib
import logging
import os
import re
import shlex
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from isogloss.errors import InputError, some_of
from isogloss.io.data_dir import DataDir, Segment
from isogloss.io.streams import files_named, is_pipe

log = logging.getLogger(__name__)

MOST_UTTERANCES = 200_000
MOST_CLASSES = 500
_LONGEST_NAME = 200
_GENDERS = dict.fromkeys(("m", "male", "man", "male_masculine"), "m") | dict.fromkeys(
    ("f", "female", "woman", "female_feminine"), "f"
)


@dataclass(frozen=True)
class Entry:
    path: Path
    speaker: str
    accent: str
    gender: str = ""
    fold: str = ""
    text: str = ""
    start: float = 0.0
    end: float = -1.0  # -1 is the recording's end
    channel: int | None = None
    corpus: str = ""
    words: str = ""  # each one's start, end and text, timed from the entry's start
    phones: str = ""

    @property
    def part(self) -> tuple[float, float, int | None]:
        return self.start, self.end, self.channel

    @property
    def is_whole(self) -> bool:
        return self.part == (0, -1, None)


def word(text: str) -> str:
    """A name as one word of a Kaldi table: spaces become `_`, and invisible characters go."""
    joined = "_".join(unicodedata.normalize("NFKC", text).split())
    visible = "".join(letter for letter in joined if unicodedata.category(letter) not in ("Cc", "Cf", "Cs"))
    if len(visible) > _LONGEST_NAME:
        raise InputError(
            f"the name '{visible[:40]}...' is longer than {_LONGEST_NAME} characters: are the columns right?"
        )
    return visible


def label(text: str) -> str:
    """A class's name. `UK` and `uk ` are one class."""
    return word(text).lower()


def fold_name(text: str) -> str:
    """A spreadsheet may have saved the fold 1 as 1.0, 01 or 1e+00."""
    name = label(text)
    return f"{float(name.replace(',', '.')):g}" if re.fullmatch(r"\+?\d+([.,]\d+)?(e[+-]?\d+)?", name) else name


def person(speaker: str) -> str:
    """The same for all the ways in which one name gets typed, or a spreadsheet rewrites a number: 7, 007 and 7.0."""
    return re.sub(r"(?<!\d)0+(?=\d)|(?<=\d)[.,]0+$", "", speaker.casefold()).strip(".,;:'\"")


def gender(text: str) -> str:
    """`m`, `f`, or nothing for any other answer."""
    return _GENDERS.get(label(text), "")


def location(path: Path) -> str:
    """A `wav.scp` value that can only mean this file, even if its name looks like a command or an offset."""
    name = os.path.abspath(path)
    if len(name.splitlines()) > 1 or name.encode(errors="replace").decode() != name:
        raise InputError(f"{name!r} has a line break or bytes that are not UTF-8 in its name: rename it")
    plain = not is_pipe(name) and name == name.strip() and files_named(name) == [Path(name)]
    return name if plain else f"cat {shlex.quote(name)} |"


def one_each(pairs: Iterable[tuple[str, str]], what: str, remedy: str) -> dict[str, str]:
    """Each speaker's one value, leaving out blanks."""
    values = defaultdict(set)
    for speaker, value in pairs:
        if value:
            values[speaker].add(value)
    if mixed := [
        f"{speaker} ({' and '.join(sorted(found))})" for speaker, found in sorted(values.items()) if len(found) > 1
    ]:
        raise InputError(f"these speakers are in more than one {what}: {some_of(mixed)}. {remedy}")
    return {speaker: found.pop() for speaker, found in values.items()}


def complete_genders(known: Mapping[str, str], speakers: set[str]) -> dict[str, str]:
    """Kaldi's `spk2gender` covers every speaker or none."""
    if known and (unknown := speakers - known.keys()):
        log.warning("no results by gender, since it is not male or female for %s", some_of(sorted(unknown)))
        return {}
    return dict(known)


def check_size(utterances: int) -> None:
    if utterances > MOST_UTTERANCES:
        raise InputError(
            f"the corpus has more than {MOST_UTTERANCES} utterances, which is the limit: keep fewer for each speaker"
        )


def check_labels(data: DataDir, task: str = "accent") -> None:
    """What every corpus must satisfy, whatever its source."""
    check_size(len(data.utt2spk))
    if len(classes := data.classes()) > MOST_CLASSES:
        raise InputError(
            f"the corpus has {len(classes)} classes, and the limit is {MOST_CLASSES}: is the {task} column right?"
        )
    speakers = set(data.utt2spk.values())
    one_each(
        # Other labels, such as a language or an emotion, may change from one utterance to the next.
        ((data.utt2spk[key], accent) for key, accent in data.utt2lang.items() if task == "accent"),
        "accent",
        "Give each one accent, or different people different names",
    )
    # One person under two spellings would be both trained on and tested.
    spellings = defaultdict(list)
    for speaker in sorted(speakers):
        spellings[person(speaker)].append(speaker)
    if alike := [" and ".join(names) for names in spellings.values() if len(names) > 1]:
        raise InputError(
            f"these speakers' names differ only in leading zeros, case or punctuation: {some_of(alike)}. "
            "Spell each person one way, and different people differently"
        )
    for name, table in {"fold": data.spk2fold, "corpus": data.spk2corpus}.items():
        if table and (unplaced := speakers - table.keys()):
            raise InputError(
                f"these speakers have no {name}, though others do: {some_of(sorted(unplaced))}. "
                f"Give every speaker a {name}, or none"
            )


def _digest(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:8]


def _part_name(entry: Entry) -> str:
    times = f"-{round(1000 * entry.start):08d}-{'end' if entry.end < 0 else f'{round(1000 * entry.end):08d}'}"
    return "" if entry.is_whole else times + f"-{entry.channel}" * (entry.channel is not None)


def _audio_tables(named: Mapping[str, Entry]) -> tuple[dict[str, str], dict[str, str]]:
    """`wav.scp` and `segments`. With no parts of recordings, the first is by utterance, and the second is empty."""
    if all(entry.is_whole for entry in named.values()):
        return {name: location(entry.path) for name, entry in named.items()}, {}
    stems = {entry.path: word(entry.path.stem[:80]) for entry in named.values()}
    repeats = Counter(stems.values())
    keys = {path: stem if stem and repeats[stem] == 1 else f"{stem}-{_digest(path)}" for path, stem in stems.items()}
    segments = {name: Segment(keys[entry.path], *entry.part).line() for name, entry in named.items()}
    return {key: location(path) for path, key in keys.items()}, segments


def _utterance_names(entries: list[Entry]) -> list[str]:
    """Names that owe nothing to the labels or to the order of the list."""
    speakers = {entry.speaker for entry in entries}
    # Kaldi needs utterances to sort as their speakers do. With both `a` and `a-1`, only the lowest character does that.
    ordered = sorted(speakers)
    clash = any(later.startswith(name) and later[len(name)] <= "-" for name, later in pairwise(ordered))
    names = [f"{entry.speaker}{'!' if clash else '-'}{word(entry.path.stem[:80])}" for entry in entries]
    names = [name + _part_name(entry) for name, entry in zip(names, entries, strict=True)]
    repeats = Counter(names)
    return [
        name if repeats[name] == 1 else f"{name}-{_digest(entry.path)}"
        for name, entry in zip(names, entries, strict=True)
    ]


def labelled_by_gender(listed: Iterable[Entry]) -> Iterator[Entry]:
    """With the gender as the class. Those who are neither male nor female in the corpus are counted and left out."""
    others = set()
    for entry in listed:
        if gender(entry.gender):
            yield replace(entry, accent=gender(entry.gender))
        else:
            others.add(entry.speaker)
    if others:
        log.warning("leaving out recordings whose gender is not male or female, of %s", some_of(sorted(others)))


def data_from(listed: Iterable[Entry], task: str = "accent") -> DataDir:
    unique: dict[Entry, None] = {}
    for entry in listed:
        path = Path(os.path.abspath(entry.path))
        unique[
            Entry(
                path,
                word(entry.speaker),
                label(entry.accent),
                gender(entry.gender),
                fold_name(entry.fold),
                " ".join(entry.text.split()),
                *entry.part,
                label(entry.corpus),
                entry.words,
                entry.phones,
            )
        ] = None
        check_size(len(unique))
    entries = list(unique)
    listings = Counter((entry.path, entry.part) for entry in entries)
    if repeated := [str(path) for (path, _), count in listings.items() if count > 1]:
        raise InputError(
            f"the same recording is listed twice, with different speakers or labels: {some_of(repeated, 4)}. "
            "Keep one row for each"
        )
    named = dict(zip(_utterance_names(entries), entries, strict=True))
    genders = one_each(
        ((entry.speaker, entry.gender) for entry in entries),
        "gender",
        "Give each one, or different people different names",
    )
    data = DataDir(
        *_audio_tables(named),
        utt2spk={name: entry.speaker for name, entry in named.items()},
        utt2lang={name: entry.accent for name, entry in named.items()},
        spk2gender=complete_genders(genders, {entry.speaker for entry in entries}),
        spk2fold=one_each(
            ((entry.speaker, entry.fold) for entry in entries),
            "fold",
            "Keep all of a speaker's recordings in one, or they would be both trained on and tested",
        ),
        text={name: entry.text for name, entry in named.items()} if any(entry.text for entry in entries) else {},
        utt2words={name: entry.words for name, entry in named.items() if entry.words},
        utt2phones={name: entry.phones for name, entry in named.items() if entry.phones},
        spk2corpus=one_each(
            ((entry.speaker, entry.corpus) for entry in entries),
            "corpus",
            "Give different people different names, or count those corpora as one",
        ),
    )
    check_labels(data, task)
    return data
