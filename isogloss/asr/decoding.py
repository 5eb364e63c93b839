"""The user's own decoder, run on each part of a split with that accent's model."""

import logging
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from isogloss.asr.routing import DECISIONS, UNSURE, folder_name
from isogloss.corpora.entries import label
from isogloss.errors import InputError, some_of
from isogloss.io.files import write_text
from isogloss.io.text_tables import format_pairs, read_pairs

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Part:
    places: dict[str, str]  # what {accent}, {model}, {data} and {dir} stand for
    script: Path

    def filled(self, word: str) -> str:
        return re.sub(r"\{(accent|model|data|dir)\}", lambda name: self.places[name[1]], word)


def parts_of(split: Path, table: Path, directory: Path) -> list[Part]:
    models = {label(accent): model for accent, model in read_pairs(table).items()}
    if UNSURE not in models:
        raise InputError(f"{table} needs a line '{UNSURE} MODEL', which names the unadapted model")
    accents = sorted(set(read_pairs(split / DECISIONS).values()))
    if lacking := [accent for accent in accents if accent not in models]:
        for accent, (first, rest) in product(lacking, models.items()):
            if label(f"{first} {rest}").startswith(f"{accent}_"):
                raise InputError(f"{table}: an accent is one word, so start its line with {accent}")
        log.warning("%s has no line for %s: using the unadapted model", table, some_of(lacking))
    return [
        Part(
            {
                "accent": folder_name(accent),
                "model": models.get(accent, models[UNSURE]),
                "data": str(split / "parts" / folder_name(accent)),
                "dir": str(directory / "parts" / folder_name(accent)),
            },
            directory / "log" / f"decode.{number}.sh",
        )
        for number, accent in enumerate(accents, 1)
    ]


def write_scripts(parts: Sequence[Part], command: Sequence[str]) -> None:
    """Names are put into the command's words, and never into text that a shell would read again."""
    if not any("{data}" in word for word in command):
        raise InputError("the decoder's command should have {data} where a part's data directory goes")
    for part in parts:
        Path(part.places["dir"]).mkdir(parents=True, exist_ok=True)
        write_text(part.script, f"exec {shlex.join(map(part.filled, command))}\n")


def merge_transcripts(parts: Sequence[Part], transcript: str, target: Path) -> None:
    merged: dict[str, str] = {}
    for part in parts:
        path, wanted = Path(part.filled(transcript)), read_pairs(Path(part.places["data"], "utt2spk"))
        if not path.is_file() or path.stat().st_mtime_ns < part.script.stat().st_mtime_ns:
            raise InputError(f"the decoder did not write {path}: say where its transcripts are with --transcript")
        found = read_pairs(path, allow_empty=True)
        if missing := sorted(wanted.keys() - found.keys()):
            raise InputError(f"{path} has no line for {some_of(missing)}: see {part.script.with_suffix('.log')}")
        merged |= {utterance: found[utterance] for utterance in wanted}
    write_text(target, format_pairs(merged))
