"""Common Voice: a locale's folder, with `validated.tsv` beside `clips/`."""

import csv
import logging
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from isogloss.corpora.entries import Entry, gender, label
from isogloss.errors import InputError

log = logging.getLogger(__name__)

SHEET = "validated.tsv"
CLIPS_PER_SPEAKER = 5
SPEAKERS_PER_ACCENT = 500


def _locale(root: Path) -> Path | None:
    found = (
        [root]
        if (root / SHEET).exists()
        else sorted(path.parent for depth in ("*", "*/*") for path in root.glob(f"{depth}/{SHEET}"))
    )
    if len(found) > 1:
        raise InputError(f"{root} holds several Common Voice locales: name one, such as {found[0]}")
    return found[0] if found else None


def entries(root: Path) -> Iterator[Entry]:
    """A speaker's whole `accents` answer is the class, since single names can hold commas.

    Clips and speakers are capped, so that a few prolific voices and one large accent do not fill the corpus.
    """
    if not (locale := _locale(root)):
        return
    clips: dict[str, list[tuple[str, str]]] = defaultdict(list)
    accents: dict[str, set[str]] = defaultdict(set)
    genders: dict[str, set[str]] = defaultdict(set)
    unlabelled = 0
    csv.field_size_limit(1 << 26)
    # The sheet runs to gigabytes, so it is streamed. Its quotation marks are not escaped.
    with (locale / SHEET).open(encoding="utf-8-sig", errors="replace", newline="") as sheet:
        reader = csv.DictReader(sheet, delimiter="\t", quoting=csv.QUOTE_NONE, restval="")
        if missing := {"client_id", "path"} - set(reader.fieldnames or ()):
            raise InputError(f"{locale / SHEET} has no column named {' or '.join(sorted(missing))}")
        for row in reader:
            if accent := label((row.get("accents") or row.get("accent") or "")[:150]):
                speaker = row["client_id"][:24]
                accents[speaker].add(accent)
                genders[speaker].add(gender(row.get("gender", "")))
                clips[speaker] = sorted([*clips[speaker], (row["path"], row.get("sentence", ""))])[:CLIPS_PER_SPEAKER]
            else:
                unlabelled += 1
    speakers = defaultdict(list)
    for speaker in sorted(speaker for speaker in accents if len(accents[speaker]) == 1):
        speakers[min(accents[speaker])].append(speaker)
    mixed = sum(len(given) > 1 for given in accents.values())
    log.info(
        "%s: leaving out %d clips with no accent, and %d speakers who gave several",
        "/".join(locale.resolve().parts[-2:]),
        unlabelled,
        mixed,
    )
    for accent, members in speakers.items():
        for speaker in members[:SPEAKERS_PER_ACCENT]:
            sex = min(genders[speaker]) if len(genders[speaker]) == 1 else ""
            yield from (
                Entry(locale / "clips" / name, speaker, accent, sex, text=sentence) for name, sentence in clips[speaker]
            )
