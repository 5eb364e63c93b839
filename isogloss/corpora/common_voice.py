"""Common Voice: a locale's folder, with `validated.tsv` beside `clips/`."""

import csv
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import permutations
from pathlib import Path

from isogloss.corpora.entries import Entry, gender, label
from isogloss.errors import InputError

log = logging.getLogger(__name__)

SHEET = "validated.tsv"
FEWEST_SPEAKERS = 20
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


def _tags(answer: str) -> set[str]:
    """Commas part them, or in later releases bars. A comma within brackets belongs to its tag."""
    return {label(tag[:150]) for tag in re.split(r"\|" if "|" in answer else r",(?![^()]*\))", answer[:1000])} - {""}


def _main_accents(tags: Mapping[str, set[str]]) -> dict[str, str]:
    """Each speaker's commonest tag, unless another of theirs is a rival to it, and does not merely refine it.

    Most who say Midwestern also say United States. Most who say England do not.
    """
    users = Counter(tag for own in tags.values() for tag in own)
    together = Counter(pair for own in tags.values() for pair in permutations(own, 2))
    ranked = {speaker: sorted(own, key=lambda tag: (-users[tag], tag)) for speaker, own in tags.items()}
    return {
        speaker: main
        for speaker, (main, *others) in ranked.items()
        if all(
            users[tag] < users[main] and (2 * together[main, tag] > users[tag] or users[tag] < FEWEST_SPEAKERS)
            for tag in others
        )
    }


def entries(root: Path) -> Iterator[Entry]:
    """Clips and speakers are capped, so that a few prolific voices and one large accent do not fill the corpus."""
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
            if tags := _tags(row.get("accents") or row.get("accent") or ""):
                speaker = row["client_id"][:24]
                accents[speaker] |= tags
                genders[speaker].add(gender(row.get("gender", "")))
                clips[speaker] = sorted([*clips[speaker], (row["path"], row.get("sentence", ""))])[:CLIPS_PER_SPEAKER]
            else:
                unlabelled += 1
    speakers, main = defaultdict(list), _main_accents(accents)
    for speaker in sorted(main):
        speakers[main[speaker]].append(speaker)
    log.info(
        "%s: leaving out %d clips with no accent, and %d speakers who gave rival accents",
        "/".join(locale.resolve().parts[-2:]),
        unlabelled,
        len(accents) - len(main),
    )
    for accent, members in speakers.items():
        for speaker in members[:SPEAKERS_PER_ACCENT]:
            sex = min(genders[speaker]) if len(genders[speaker]) == 1 else ""
            yield from (
                Entry(locale / "clips" / name, speaker, accent, sex, text=sentence) for name, sentence in clips[speaker]
            )
