"""Who spoke when, and which words, from Praat's TextGrids, ELAN's files and RTTM."""

import codecs
import math
import re
import unicodedata
import warnings
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from isogloss.corpora.entries import label
from isogloss.corpora.folders import audio_named
from isogloss.errors import InputError, some_of
from isogloss.io.audio import require_length
from isogloss.io.files import read_text
from isogloss.io.tracing import note_input

SUFFIXES = (".textgrid", ".eaf", ".rttm")
WORDS, PHONES = "words", "phones"
LARGEST_BYTES = 200_000_000
_UNIT_TIER = re.compile(r"(?i)(?:(.*?)[\s_@-]+)?(word|phone)(?:me)?s?(?:[\s_@-]+(.*))?")
_SPEAKER_TIER = re.compile(r"(?i)speakers?|turns?|who")
_PAUSE = re.compile(r"(?i)sil|sp|spn|silence|pause|[#_+]?|<[^>]*>|\[[^\]]*\]|\{[^}]*\}")
_INTERVAL = re.compile(r'(?m)^\s*(?:xmin ?= ?)?(-?[\d.]+)\s*\n\s*(?:xmax ?= ?)?[\d.]+\s*\n\s*(?:text ?= ?)?"')
_SLACK, _LONGEST_PAUSE, _LONGEST_TURN = 0.0015, 0.5, 20  # seconds; RTTM rounds to milliseconds


class Interval(NamedTuple):
    start: float
    end: float
    text: str
    line: int = 0


Tiers = dict[str, list[Interval]]


def _line_finder(text: str) -> Callable[[int], int]:
    breaks = [found.start() for found in re.finditer("\n", text)]
    return lambda place: bisect_left(breaks, place) + 1


def _praat_text(content: bytes) -> str:
    """As Praat reads its own files: UTF-16 has a byte-order mark, and what is not UTF-8 is Latin-1."""
    if content.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE)):
        return content.decode("utf-16")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("latin-1")


def _textgrid(path: Path) -> Tiers:
    from praatio.utilities.textgrid_io import parseTextgridStr

    text = re.sub(r"\r\n?", "\n", _praat_text(path.read_bytes())).strip() + "\n"
    if "ooTextFile" not in text[:100]:
        raise InputError(f"{path} is not a TextGrid in text: in Praat, use Save as text file")
    line_at, places, tiers = _line_finder(text), _INTERVAL.finditer(text), Tiers()
    parsed = [each for each in parseTextgridStr(text, True)["tiers"] if each["class"] == "IntervalTier"]
    promised = list(map(int, re.findall(r"intervals: size ?= ?(\d+)", text)))
    if promised and promised != [len(tier["entries"]) for tier in parsed]:
        raise InputError(f"{path} has not as many intervals as it says, so it may be cut short: save it again")
    for tier in parsed:
        if tier["name"] in tiers:
            raise InputError(f"{path} has two tiers named '{tier['name']}': rename one")
        tiers[tier["name"]] = [
            Interval(float(start), float(end), said, line_at(found.start(1)) if found else 0)
            for start, end, said in tier["entries"]
            for found in [next((each for each in places if abs(float(each[1])) == abs(float(start))), None)]
        ]
    return tiers


def _elan(path: Path) -> tuple[Tiers, dict[str, str], list[str]]:
    """With the participant of each tier that has no parent, and the names of the media."""
    from pympi.Elan import Eaf

    with warnings.catch_warnings(action="ignore"):  # of a newer minor version
        document = Eaf(str(path))
    text = path.read_text("latin-1")  # only to count lines
    line_at, times = _line_finder(text), document.timeslots
    lines = {found[1]: line_at(found.start()) for found in re.finditer(r'ANNOTATION_ID="([^"]*)"', text)}
    tiers, owners = Tiers(), {}
    for name, (aligned, _, about, _) in document.tiers.items():
        tiers[name] = [
            Interval(times[start] / 1000, times[end] / 1000, said or "*", lines.get(key, 0))  # a bare stretch is speech
            for key, (start, end, said, _) in aligned.items()
            if times[start] is not None and times[end] is not None
        ]
        owners[name] = "" if about.get("PARENT_REF") and not _UNIT_TIER.fullmatch(name) else about.get("PARTICIPANT")
    links = (each.get(name) for each in document.media_descriptors for name in ("RELATIVE_MEDIA_URL", "MEDIA_URL"))
    media = [unquote(re.sub(r"^file:(//)?", "", link)) for link in links if link]
    kept = {
        name: tier
        for name, tier in tiers.items()
        if owners[name] != "" or not document.tiers[name][2].get("PARENT_REF")
    }
    return kept, {name: owner for name, owner in owners.items() if owner}, media


def _rttm(path: Path) -> dict[tuple[str, str], Tiers]:
    """By recording and channel."""
    found: dict[tuple[str, str], Tiers] = defaultdict(lambda: defaultdict(list))
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not (words := unicodedata.normalize("NFC", line).split()) or words[0].startswith((";", "#")):
            continue
        if not re.fullmatch(r"[A-Za-z_/-]+", words[0]):
            raise InputError(f"{path}, line {number}: it should start with a type such as SPEAKER, and a space")
        if words[0].upper() == "SPEAKER":
            try:
                start, length = float(words[3]), float(words[4])
                found[words[1], words[2]][words[7]].append(Interval(start, round(start + length, 6), "*", number))
            except (IndexError, ValueError):
                raise InputError(
                    f"{path}, line {number}: write SPEAKER, the recording, channel, start, duration, <NA> <NA> and the "
                    "speaker, with no spaces in a name"
                ) from None
    return found


@dataclass
class Speaker:
    name: str
    tiers: dict[str, list[Interval]] = field(default_factory=dict)  # WORDS, PHONES, or "" for the turns

    def turns(self) -> list[Interval]:
        """Intervals with only a short pause between them are one turn, so a tier of words serves too."""
        turns: list[Interval] = []
        for each in next(self.tiers[kind] for kind in ("", WORDS, PHONES) if kind in self.tiers):
            if turns and each.start - turns[-1].end < _LONGEST_PAUSE and each.end - turns[-1].start < _LONGEST_TURN:
                turns[-1] = turns[-1]._replace(end=each.end, text=f"{turns[-1].text} {each.text}")
            else:
                turns.append(each)
        return [turn._replace(text=" ".join(word for word in turn.text.split() if word != "*")) for turn in turns]

    def within(self, kind: str, turn: Interval) -> list[Interval]:
        """Its words or phones, timed from the turn's start."""
        own = self.tiers.get(kind, [])
        first, last = (bisect_left(own, time - _SLACK, key=lambda each: each.start) for time in turn[:2])
        return [each._replace(start=each.start - turn.start, end=each.end - turn.start) for each in own[first:last]]


def _checked(path: Path, tier: str, intervals: Sequence[Interval]) -> list[Interval]:
    """Those that are not pauses, in order."""
    for each in intervals:
        if not 0 <= each.start <= each.end < math.inf:
            raise InputError(f"{path}, line {each.line}: it runs from {each.start:g} to {each.end:g} s")
    spoken = sorted(each for each in intervals if each.start < each.end and not _PAUSE.fullmatch(each.text.strip()))
    for one, other in pairwise(spoken):
        if other.start < one.end - _SLACK:
            raise InputError(
                f"{path}, line {other.line}: '{tier}' starts at {other.start:g} s, and its interval of line {one.line} "
                f"lasts until {one.end:g} s. One speaker's intervals must not overlap"
            )
    return spoken


@dataclass
class Annotation:
    """Of one recording, or one channel of it."""

    path: Path
    tiers: Tiers
    media: list[str]  # names that the audio may have, from the annotation's folder
    owners: dict[str, str] = field(default_factory=dict)
    channel: int | None = None

    def audio(self) -> Path:
        folder = self.path.parent
        named = (folder / each for name in self.media for each in (name, re.split(r"[\\/]", name)[-1]))
        if found := next(filter(Path.is_file, named), None) or audio_named(
            folder, Path(self.media[-1] + ".").name[:-1]
        ):
            return found
        raise InputError(
            f"{self.path} has no recording called {self.media[-1]} beside it: put one there, or name both in a sheet, "
            "in the columns path and annotation"
        )

    def _by_speaker(self) -> Iterator[tuple[str, str, str, list[Interval]]]:
        """Each speaker's name, a tier's name, its kind, and its intervals."""
        for tier, intervals in self.tiers.items():
            if _SPEAKER_TIER.fullmatch(tier):  # its labels are the speakers
                for name in dict.fromkeys(each.text for each in intervals if not _PAUSE.fullmatch(each.text)):
                    yield name, tier, "", [each._replace(text="*") for each in intervals if each.text == name]
            elif unit := _UNIT_TIER.fullmatch(tier):
                yield self.owners.get(tier) or unit[1] or unit[3] or "", tier, f"{unit[2].lower()}s", intervals
            else:
                yield self.owners.get(tier, tier), tier, "", intervals

    def speakers(self, wanted: str = "") -> list[Speaker]:
        """All who say anything, or the one whose name or tier is wanted."""
        found: dict[str, Speaker] = {}
        listed = list(self._by_speaker())
        for name, tier, kind, intervals in sorted(listed, key=lambda each: label(each[1]) != label(wanted)):
            if spoken := _checked(self.path, tier, intervals):
                found.setdefault(name, Speaker(name)).tiers.setdefault(kind, spoken)
        if "" in found and len(found) > 1:  # words with no owner are those of whoever has the turn
            units = found.pop("").tiers
            found = {name: Speaker(name, units | each.tiers) for name, each in found.items()}
        names = {name for name, tier, *_ in listed if not wanted or label(wanted) in (label(name), label(tier))}
        if not (chosen := [each for name, each in found.items() if name in names or names == {""}]):
            choices = some_of(dict.fromkeys(each for name, tier, *_ in listed for each in (tier, name) if each), 12)
            raise InputError(f"{self.path} has no speech" + f" in a tier '{wanted}'; it has {choices}" * bool(wanted))
        return chosen

    def require_within(self, audio: Path, speakers: Sequence[Speaker]) -> None:
        last = max((tier[-1] for each in speakers for tier in each.tiers.values()), key=lambda each: each.end)
        require_length(audio, last.end, f"{self.path}, line {last.line}")


def read_annotations(path: Path) -> list[Annotation]:
    """Only an RTTM file can hold several."""
    if not path.is_file() or path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path} is not a TextGrid, .eaf or .rttm file that exists")
    if path.stat().st_size > LARGEST_BYTES:
        raise InputError(f"{path} is larger than {LARGEST_BYTES // 10**6} MB, which is the limit")
    note_input(path)
    if path.suffix.lower() == ".rttm":
        if not (found := _rttm(path)):
            raise InputError(f"{path} has no line that starts with SPEAKER")
        # A diariser writes 1 for mixed audio, so a channel means one only where a recording has several.
        channels = {name: sorted(channel for other, channel in found if other == name) for name, _ in found}
        return [
            Annotation(path, tiers, [name], channel=channels[name].index(channel) if channels[name][1:] else None)
            for (name, channel), tiers in found.items()
        ]
    try:
        tiers, owners, media = _elan(path) if path.suffix.lower() == ".eaf" else (_textgrid(path), {}, [])
    except (InputError, OSError):
        raise
    except Exception as error:  # both libraries raise bare exceptions, and whatever their parsing trips on
        raise InputError(f"{path} is damaged or cut short ({error}): open it and save it again") from None
    return [Annotation(path, tiers, [*media, path.stem], owners)]


def annotations_of(audio: Path, found: Sequence[Annotation]) -> list[Annotation]:
    """Of a file that may describe many recordings."""
    if len({each.media[-1] for each in found}) == 1:
        return list(found)
    if not (own := [each for each in found if each.media[-1] in (audio.name, audio.stem)]):
        raise InputError(f"{found[0].path} has no lines for the recording {audio.stem}")
    return own
