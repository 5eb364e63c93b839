"""What the summary, the report and the model card all lead with."""

from collections import defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from isogloss.corpora.sheet import read_sheet
from isogloss.evaluation.protocols import FULL, NON_SPEECH, OTHER_WORDS, PROTOCOLS, SAME_WORDS
from isogloss.evaluation.results import Result
from isogloss.fusion.selection import FUSION
from isogloss.kaldi.data_dir import DataDir
from isogloss.report.tables import Table

LABELLED_ROWS = "Rows ending in -tuned-on-test or -transductive have seen the test speakers, and flatter the system."
_WELL_ABOVE_CHANCE = 3.0  # points by which the interval must clear it


def fusion_by_protocol(results: Sequence[Result]) -> dict[str, Result]:
    return {result.protocol: result for result in results if result.system == FUSION}


def texts_are_shared(data: DataDir) -> bool:
    """Whether most utterances are of a text that most speakers read."""
    readers = defaultdict(set)
    for utterance, text in data.text.items():
        readers[text.casefold()].add(data.utt2spk[utterance])
    half = len(data.spk2utt()) / 2
    return (
        sum(bool(text) and len(readers[text.casefold()]) > half for text in data.text.values()) > len(data.utt2spk) / 2
    )


def headline(results: Sequence[Result], data: DataDir) -> list[str]:
    """The main figure, then whatever a reader needs to know before trusting it."""
    fusion, chance = fusion_by_protocol(results), 100 / len(data.classes())
    full, other, control = fusion[FULL], fusion.get(OTHER_WORDS), fusion.get(SAME_WORDS)
    lines = [
        f"Balanced accuracy on new speakers: {full.figure}, over {len(data.classes())} classes; "
        f"chance is {chance:.1f}%."
    ]
    # A corpus need not say that it has one text: the gap between the two protocols shows it.
    if texts_are_shared(data) or (other and control and control.ci_low > other.ci_high):
        lines.append(
            f"On other words: {other.figure}. These speakers read the same text, "
            "and the first figure holds only for that text."
            if other
            else "These speakers read the same text, so expect far less on other speech. "
            f"The protocol {OTHER_WORDS} measures how much."
        )
    if (pauses := fusion.get(NON_SPEECH)) and pauses.ci_low > chance + _WELL_ABOVE_CHANCE:
        lines.append(
            f"The pauses alone score {pauses.figure}, well above chance: "
            "rooms or microphones give the class away, and may account for part of these figures."
        )
    if full.skipped:
        lines.append(
            f"{full.skipped} utterance(s) were skipped as unreadable, too short or without speech, "
            f"and {full.tested} were tested."
        )
    return lines


def results_table(results: Sequence[Result]) -> Table:
    rows = [
        (
            row.system,
            row.protocol,
            row.balanced_accuracy,
            f"{row.ci_low:.1f} to {row.ci_high:.1f}",
            row.accuracy,
            row.tested,
        )
        for row in results
    ]
    return Table(("system", "protocol", "balanced %", "95% interval", "accuracy %", "tested"), rows)


def main_rows(results: Sequence[Result]) -> list[Result]:
    """Every kind of fusion under `full`, and the fusion itself under the other protocols."""
    return [row for row in results if "/" not in row.system and (row.protocol == FULL or row.system == FUSION)]


def protocol_meanings(results: Sequence[Result]) -> Table:
    return Table(
        ("protocol", "meaning"),
        [(name, PROTOCOLS[name].meaning) for name in fusion_by_protocol(results) if name in PROTOCOLS],
    )


def beside_published(results: Sequence[Result], published: str) -> Table | None:
    """Each published figure beside the best row that matches its pattern, as each was the best of a grid."""
    rows = []
    columns = ("method", "system", "protocol", "published")
    for _, wanted in read_sheet(Path(published), columns, ("corpus",)) if published else ():
        matching = [
            row for row in results if row.protocol == wanted["protocol"] and fnmatchcase(row.system, wanted["system"])
        ]
        if matching:
            best = max(matching, key=lambda row: row.accuracy)
            figures = wanted["published"], wanted["corpus"], best.accuracy, best.balanced_accuracy
            rows.append((wanted["method"], best.protocol, *figures, best.system))
    header = ("method", "protocol", "published by its authors, %", "on", "accuracy here, %", "balanced %", "row")
    return Table(header, rows, decimals=2) if rows else None
