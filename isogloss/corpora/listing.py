"""Which kind of corpus a path is, and its listing as a data directory."""

import logging
import re
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from isogloss.corpora import (
    abi1,
    annotations,
    common_voice,
    cslu_fae,
    folders,
    kaldi_dir,
    openslr83,
    sheet,
    speech_accent_archive,
    timit,
    wsjcam0,
)
from isogloss.corpora.entries import Entry, data_from, label, labelled_by_gender
from isogloss.corpora.sheet import column_name
from isogloss.corpora.transcripts import beside, listed_or_beside
from isogloss.errors import InputError, some_of
from isogloss.io.audio import read_audio
from isogloss.io.data_dir import DataDir
from isogloss.io.own_files import inside_experiment, not_own
from isogloss.io.program import Program

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Corpus:
    title: str
    example: str
    entries: Callable[[Path], Iterable[Entry]]
    expected: str = ""
    fewest_speakers: int = 0  # these corpora have a long tail of classes too small to learn
    regions: dict[str, str] = field(default_factory=dict)
    usual_classes: tuple[str, ...] = ()  # those kept unless others are asked for
    transcript: Callable[[Entry], str] = listed_or_beside  # in some corpora, an entry's text only names the passage


# In the order in which they are tried.
ARCHIVE = Corpus(
    "the Speech Accent Archive",
    "speakers_all.csv beside recordings/",
    speech_accent_archive.entries,
    fewest_speakers=20,
    transcript=lambda _: speech_accent_archive.PARAGRAPH,
)
COMMON_VOICE = Corpus(
    "Common Voice", "validated.tsv beside clips/", common_voice.entries, fewest_speakers=common_voice.FEWEST_SPEAKERS
)
ABI1 = Corpus(
    "ABI-1",
    "accents/brm_001/female/alw001/shortpassagea_CT.wav",
    abi1.entries,
    "285 and 855",
    regions=abi1.REGION_OF,
    transcript=beside,
)
TIMIT = Corpus("TIMIT", "train/dr1/fcjf0/sa1.wav", timit.entries, "630 and 6300", transcript=beside)
OPENSLR83 = Corpus("OpenSLR 83", "wef_12484_01482829612.wav", openslr83.entries, "120 and 17877")
WSJCAM0 = Corpus("WSJCAM0", "si_tr/c02/c02c0201.wv1", wsjcam0.entries, "140 speakers")
CSLU_FAE = Corpus(
    "CSLU Foreign Accented English",
    "FAR00100.wav",
    cslu_fae.entries,
    "4925 utterances",
    usual_classes=cslu_fae.REPORTED,
)
FOLDERS = Corpus(
    "a folder of recordings", "labels.csv, wav.scp, or folders accent/speaker/ of audio files", folders.entries
)
_ALL = (ARCHIVE, COMMON_VOICE, ABI1, TIMIT, OPENSLR83, WSJCAM0, CSLU_FAE, FOLDERS)


def sheet_at(path: Path) -> Path | None:
    sheets = [
        candidate
        for candidate in (path, *(path / f"labels{suffix}" for suffix in sheet.SUFFIXES))
        if candidate.is_file()
    ]
    return sheets[0] if sheets and sheets[0].name != speech_accent_archive.SHEET else None


def _own_listing(path: Path, task: str, transcripts: bool) -> DataDir | None:
    """What every recipe accepts in place of its own corpus: a sheet or a Kaldi data directory."""
    if listed := sheet_at(path):
        entries: Iterable[Entry] = sheet.entries(listed, task)
        if transcripts:
            entries = (replace(entry, text=listed_or_beside(entry)) for entry in entries)
        if not (data := data_from(labelled_by_gender(entries) if task == "gender" else entries, task)).wav:
            raise InputError(f"{listed} lists no recordings: add a row for each, under the header")
        return data
    if any((path / name).exists() for name in ("wav.scp", "utt2spk")):
        return kaldi_dir.read(path, task)
    if all((path / part / "wav.scp").exists() for part in ("train", "test")):
        return kaldi_dir.read_train_and_test(path, task)
    return None


def _without_small_classes(data: DataDir, fewest: int) -> DataDir:
    sizes = Counter(data.spk2lang().values())
    large = {name for name, size in sizes.items() if size >= fewest}
    # An extract of the corpus may have no large classes, and is then taken as it is.
    if len(large) < 2 or len(large) == len(sizes):
        return data
    small = [f"{name} ({size})" for name, size in sizes.most_common() if name not in large]
    log.info("leaving out the classes that have fewer than %d speakers: %s", fewest, some_of(small))
    return data.subset(utterance for utterance, name in data.utt2lang.items() if name in large)


def _usual_ones(entries: list[Entry], usual: Sequence[str]) -> list[Entry]:
    """An extract of the corpus that lacks one of them is taken whole."""
    if not set(usual) < {entry.accent for entry in entries}:
        return entries
    log.info("keeping %s, as published; --classes all keeps every class", some_of(usual))
    return [entry for entry in entries if entry.accent in usual]


def named_classes(words: list[str], known: Sequence[str]) -> list[str]:
    """Names may hold the commas and spaces that separate them, so the longest run of words that is a class is one."""
    by_words, found = {tuple(re.findall(r"[^,_]+", name)): name for name in known}, []
    while words:
        runs = (tuple(re.findall(r"[^,_]+", "_".join(words[:count]))) for count in range(len(words), 0, -1))
        count, name = next(
            ((len(words) - less, by_words[run]) for less, run in enumerate(runs) if run in by_words), (1, words[0])
        )
        found.append(words[0] if count == 1 and words[0] in known else name)
        words = words[count:]
    return found


def class_words(classes: Sequence[str]) -> list[str]:
    return [label(name) for name in classes if len(classes) > 1 or label(name) != "all"]


def with_classes(data: DataDir, words: list[str]) -> DataDir:
    """With no words, it keeps every class."""
    if not (wanted := named_classes(words, data.classes())):
        return data
    if unknown := sorted(set(wanted) - set(data.classes())):
        raise InputError(
            f"the corpus has no class {some_of(unknown)}: give --classes all, or some of {some_of(data.classes(), 30)}"
        )
    return data.subset(utterance for utterance, name in data.utt2lang.items() if name in wanted)


def list_corpus(
    path: Path,
    kind: Corpus | None = None,
    task: str = "accent",
    classes: Sequence[str] = (),
    transcripts: bool = False,
) -> DataDir:
    """The corpus at `path`: a sheet, a data directory, or else one of `kind`, which by default is found by looking."""
    if not path.exists():
        raise InputError(f"{path} does not exist: give --corpus a labels.csv or a corpus's folder")
    if path.suffix.lower() in annotations.SUFFIXES:
        raise InputError(
            f"{path} says who spoke when, but not their {task}: list it in a sheet with the columns path, tier, "
            f"speaker and {task}, and give that"
        )
    data, expected, named = _own_listing(path, task, transcripts), "", class_words(classes)
    for corpus in () if data else (kind,) if kind else _ALL:
        entries = corpus.entries(path.parent if path.is_file() else path)
        if transcripts:
            entries = [replace(entry, text=corpus.transcript(entry)) for entry in entries]
        if task == "gender":  # the thesis deals all of TIMIT's speakers, whatever the corpus's own split
            entries = labelled_by_gender(replace(entry, fold="") for entry in entries)
        elif corpus.usual_classes and not classes:
            entries = _usual_ones(list(entries), corpus.usual_classes)
        if (found := data_from(entries, task)).wav:
            data, expected = _without_small_classes(found, 0 if named else corpus.fewest_speakers), corpus.expected
            data.lang2region = {name: region for name, region in corpus.regions.items() if name in data.classes()}
            break
    if not data:
        wanted = kind or FOLDERS
        raise InputError(f"{path} does not look like {wanted.title}: expected {wanted.example}")
    data = with_classes(data, named)
    counts = (
        len(data.spk2utt()),
        len(data.utt2spk),
        f" (the whole corpus has {expected})" if expected else "",
        len(data.classes()),
    )
    log.info("%d speakers and %d utterances%s, in %d classes", *counts)
    return data


def preparing_program(description: str | None, kind: Corpus | None) -> tuple[Program, Callable[[Namespace], None]]:
    """The program of a script in `local/`."""
    program = Program(description)
    program.option("label", "accent", "what the classes are: accent, gender, or any other column of a sheet")
    program.option("by-gender", False, "the same as --label=gender")
    program.option("classes", "", "the classes to keep, or all; by default, those usual for the corpus")
    program.option("transcripts", False, "put the words spoken in text, where it would only name the passage")
    program.argument("corpus", "the corpus; a labels.csv or a Kaldi data directory is taken too", type=Path)
    program.argument("data", "the data directory to write", type=Path)

    def main(options: Namespace) -> None:
        if options.data.resolve() == options.corpus.resolve():
            raise InputError(f"{options.corpus} is the corpus, and would be overwritten: write to another directory")
        classes = options.classes.replace(",", " ").split()
        data = list_corpus(
            options.corpus,
            kind,
            "gender" if options.by_gender else column_name(options.label),
            classes,
            options.transcripts,
        )
        if not inside_experiment(options.data):  # where stage 0 does it, from the audio that it reads anyway
            data.close_segments(
                lambda key: read_audio(data.wav[data.segment(key).recording]).seconds - data.segment(key).start
            )
        if not inside_experiment(options.data) and (others := not_own(options.data, data.tables())):
            raise InputError(
                f"{options.data} holds {some_of(others)}, which this script did not write and would have to replace or "
                "remove: write to another directory, or move them"
            )
        data.write(options.data)

    return program, main
