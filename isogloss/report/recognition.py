"""Word error rates under each choice of recogniser: the results, the report and the summary."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from isogloss.asr.conditions import STANDARD_ACCENT, Condition, conditions, model_name
from isogloss.asr.routing import DECISIONS, UNSURE, durations, folder_name
from isogloss.asr.words import Errors, rate_with_interval
from isogloss.io.data_dir import DataDir
from isogloss.io.files import read_text, read_tsv, write_text
from isogloss.io.text_tables import format_pairs, read_pairs
from isogloss.report.html_page import Section, write_page
from isogloss.report.tables import Table
from isogloss.stages.settings import read_settings

EVERYONE = "(all)"
CONTROL = "B1"
_COLUMNS = (
    "condition",
    "accent",
    "speakers",
    "words",
    "errors",
    "wer",
    "ci_low",
    "ci_high",
    "saved",
    "saved_low",
    "saved_high",
)
# DeMarco's thesis, section 8.3: another recogniser, on ABI-1.
_PUBLISHED = {"B0": "26.0", "B1": "28.7", "B2": "14.7", "A0": "15.2", "S0": "20.4 to 17.8", "BS": "13.7", "AS": "14.1"}
_ONE_TEXT = (
    "These speakers read the same text. Adaptation has heard those very words, so it gains more than it would on new "
    f"ones, in {CONTROL} too. The references are the text and not what was said, so a reader's slips count as errors."
)


class AsrExperiment:
    def __init__(self, root: Path) -> None:
        self.root, self.results, self.test = root, root / "results.tsv", DataDir.read(root / "data" / "test")
        self.seconds = durations(read_settings(root)["seconds"])
        self.conditions = conditions(root / "data", root / "decisions", self.seconds)
        self.standard_accent = read_text(root / "data" / STANDARD_ACCENT).strip()

    def hypotheses(self, accent: str, speaker: str, to_speaker: bool) -> Path:
        return self.root / "decode" / model_name(accent) / folder_name(speaker) / ("second-pass" * to_speaker) / "text"


def _merged(experiment: AsrExperiment, condition: Condition) -> dict[str, str]:
    parts = (
        experiment.hypotheses(accent, speaker, condition.to_speaker) for speaker, accent in condition.accents.items()
    )
    words = {key: text for part in parts for key, text in read_pairs(part, allow_empty=True).items()}
    write_text(experiment.root / "hypotheses" / condition.name / "text", format_pairs(words))
    return words


def _rows(experiment: AsrExperiment) -> Iterator[Sequence[object]]:
    test, keys = experiment.test, list(experiment.test.utt2spk)
    speakers, accents = (np.array([table[key] for key in keys]) for table in (test.utt2spk, test.utt2lang))
    errors = {each.name: Errors.of(test.text, _merged(experiment, each), keys) for each in experiment.conditions}
    for accent in (EVERYONE, *test.classes()):
        own = (accents == accent) | (accent == EVERYONE)
        for name, found in errors.items():
            wrong, words = found.total[own], found.words[own]
            # Both conditions are on the same speakers, so this interval is far narrower than either's own.
            saved = rate_with_interval(errors[CONTROL].total[own] - wrong, words, speakers[own])
            counts = len(set(speakers[own])), int(words.sum()), int(wrong.sum())
            yield name, accent, *counts, *rate_with_interval(wrong, words, speakers[own]), *saved


def _overall(experiment: AsrExperiment) -> Table:
    found = {row["condition"]: row for row in read_tsv(experiment.results) if row["accent"] == EVERYONE}

    def cells(row: dict[str, str], figure: str, ends: str) -> tuple[float, str]:
        return float(row[figure]), f"{float(row[f'{ends}_low']):.1f} to {float(row[f'{ends}_high']):.1f}"

    header = (
        "condition",
        "WER %",
        "95% interval",
        f"points under {CONTROL}",
        "95% interval",
        "the thesis's, on ABI-1",
        "model",
    )
    rows = [
        (
            each.name,
            *cells(found[each.name], "wer", "ci"),
            *cells(found[each.name], "saved", "saved"),
            _PUBLISHED.get(each.name, ""),
            each.meaning,
        )
        for each in experiment.conditions
    ]
    return Table(header, rows)


def _decisions(experiment: AsrExperiment) -> Table:
    true, rows = experiment.test.spk2lang(), []
    for seconds in experiment.seconds:
        named = read_pairs(experiment.root / "decisions" / f"{seconds}s" / DECISIONS)
        right, unsure = sum(named[speaker] == true[speaker] for speaker in true), list(named.values()).count(UNSURE)
        rows.append((seconds, right, len(true) - right - unsure, unsure))
    return Table(("seconds of speech", "speakers right", "wrong", UNSURE), rows)


def _headline(experiment: AsrExperiment) -> list[str]:
    rates, test = {row[0]: row[1] for row in _overall(experiment).rows}, experiment.test
    lines = [
        f"Word error rate on {len(test.spk2utt())} new speakers: {rates['A0']:.1f}% with their identified accents, "
        f"{rates[CONTROL]:.1f}% with {experiment.standard_accent}'s for all, and {rates['B0']:.1f}% unadapted.",
        f"{CONTROL} has adapted to the channel and not to the accent, so what the accent saves is measured from it.",
    ]
    return lines + [_ONE_TEXT] * test.has_one_text()


def write_report(experiment: AsrExperiment) -> None:
    from isogloss.report import plots  # matplotlib, which --help should not wait for

    results = Table(_COLUMNS, list(_rows(experiment)))
    write_text(experiment.results, results.tsv())
    note = "Intervals are over speakers."
    sections = [
        Section(
            "results",
            "Word error rate",
            f"{note} The thesis's figures are its author's, from another recogniser.",
            _overall(experiment),
        ),
        Section("by-accent", "Word error rate by accent", note, results, plots.error_rates(results)),
        Section(
            "decisions", "The accents identified", "Unsure speakers get the unadapted model.", _decisions(experiment)
        ),
    ]
    write_page(experiment.root, "Choosing the recogniser by accent", _headline(experiment), sections)


def summary(experiment: AsrExperiment) -> str:
    parts = ["\n".join(_headline(experiment)), _overall(experiment).plain(), _decisions(experiment).plain()]
    return "\n" + "\n\n".join([*parts, f"Results: {experiment.results}\nReport: {experiment.root / 'report.html'}"])
