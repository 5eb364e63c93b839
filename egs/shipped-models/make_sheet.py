#!/usr/bin/env python3
"""List the recordings that a shipped model trains on, as one sheet."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from isogloss.corpora import speech_accent_archive
from isogloss.corpora.entries import label
from isogloss.corpora.sheet import read_sheet
from isogloss.evaluation.folds import shuffled
from isogloss.io.files import to_tsv, update_text
from isogloss.io.program import Program

ARCHIVE, COMMON_VOICE, LANGUAGES = "speech-accent-archive", "common-voice", "common-voice-languages"
# Each folder's corpus. Folders that may have speakers or a way of recording in common count as one.
_COMMON_VOICE = dict.fromkeys((COMMON_VOICE, f"{COMMON_VOICE}-2017", LANGUAGES), COMMON_VOICE)
FOLDERS = {
    "accent": {
        ARCHIVE: ARCHIVE,
        f"{ARCHIVE}-more": ARCHIVE,
        **_COMMON_VOICE,
        "speechocean762": "speechocean762",
    },
    "accent-free": _COMMON_VOICE,
    "gender": {"librispeech": "librispeech"} | _COMMON_VOICE,
}
FEWEST_SPEAKERS = 20
# Parts of a class, or too near one to stand for unknown speech. The archive names a few speakers by a country.
# As a class, canada is right for a third of its clips, and takes a fifth of those of usa.
LEFT_OUT = {"canada", "scotland", "wales", "isle_of_man", "virginia", "spain", "switzerland", "panama"}
HELD_OUT_LANGUAGES = 12  # so that `unknown` can be measured on languages that the model never heard

program = Program(__doc__)
program.argument("model", "the model to list the recordings of", choices=list(FOLDERS))
program.argument("data", "the folder of corpora", type=Path)
program.argument("directory", "where to write labels.tsv and, for accents, unheard-languages.tsv", type=Path)


def _rows(folder: Path) -> Iterator[dict[str, str]]:
    if folder.name == ARCHIVE:
        for entry in speech_accent_archive.entries(folder):
            yield {"path": str(entry.path), "speaker": entry.speaker, "accent": label(entry.accent), "language": ""}
        return
    for _, row in read_sheet(folder / "labels.csv", ("path", "speaker"), ("accent", "gender", "language")):
        accent = "mandarin" if folder.name == "speechocean762" else label(row["accent"])
        yield row | {"path": str(folder / row["path"]), "accent": accent}


def _write(path: Path, rows: list[dict[str, str]], task: str) -> None:
    columns = ("path", "speaker", task, "corpus")
    update_text(path, to_tsv([columns, *([row[name] for name in columns] for row in rows)]))


def main(options: Namespace) -> None:
    folders = FOLDERS[options.model].items()
    rows = [row | {"corpus": corpus} for name, corpus in folders for row in _rows(options.data.absolute() / name)]
    if options.model == "gender":
        return _write(options.directory / "labels.tsv", [row for row in rows if row["gender"]], "gender")
    english = [row for row in rows if not row["language"] and row["accent"] not in LEFT_OUT]
    speakers = {row["speaker"]: row["accent"] for row in english}
    for row in english:
        if list(speakers.values()).count(row["accent"]) < FEWEST_SPEAKERS:
            row["accent"] = "unknown-accent"
    others = [
        row | {"accent": "unknown-language"} for row in rows if row["language"] and row["speaker"] not in speakers
    ]
    unheard = shuffled({row["language"] for row in others}, 0)[:HELD_OUT_LANGUAGES]
    apart = {row["speaker"] for row in others if row["language"] in unheard}
    _write(options.directory / "labels.tsv", english + [row for row in others if row["speaker"] not in apart], "accent")
    _write(options.directory / "unheard-languages.tsv", [row for row in others if row["language"] in unheard], "accent")


if __name__ == "__main__":
    program.run(main)
