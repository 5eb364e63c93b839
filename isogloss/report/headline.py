"""What the summary, the report and the model card all lead with."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from isogloss.corpora.sheet import read_sheet
from isogloss.errors import some_of
from isogloss.evaluation.protocols import FULL, NON_SPEECH, OTHER_WORDS, PROTOCOLS, SAME_WORDS
from isogloss.evaluation.results import Result, read_results
from isogloss.experiment.layout import Layout
from isogloss.experiment.votes import Experiment
from isogloss.files import read_json
from isogloss.fusion.selection import FUSION
from isogloss.kaldi.data_dir import DataDir
from isogloss.report.tables import Table

LABELLED_ROWS = "Rows ending in -tuned-on-test or -transductive have seen the test speakers, so they are not estimates."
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


def with_findings(layout: Layout, lines: Sequence[str]) -> list[str]:
    """Stage 0's warnings come before any figure."""
    findings = read_json(layout.findings_file)
    return [*findings["warnings"], *lines, *findings["notes"]]


def all_results(layout: Layout, tests: int) -> list[Result]:
    """The cross-validated rows, then those of the first `tests` test corpora."""
    sources = [layout.fold_results, *(test.results for test in layout.tests(tests))]
    return [result for source in sources for result in read_results(source)]


def _test_line(result: Result, test: Layout, classes: Sequence[str]) -> str:
    labels = Counter(DataDir.read(test.corpus).utt2lang.values())
    line = f"On {result.protocol}: {result.figure}, over {len(labels.keys() & set(classes))} of the model's classes."
    if others := {label: count for label, count in sorted(labels.items()) if label not in classes}:
        line += f" Its {sum(others.values())} utterance(s) of other accents were not tested: {some_of(others)}."
    unusable = result.skipped - sum(others.values())
    return line + f" {unusable} were unreadable, or had no speech." * bool(unusable)


def headline(results: Sequence[Result], experiment: Experiment) -> list[str]:
    """The main figure, and whatever a reader needs to know before trusting it."""
    data, classes = experiment.data, len(experiment.classes)
    fusion, chance = fusion_by_protocol(results), 100 / classes
    full, other, control = fusion[FULL], fusion.get(OTHER_WORDS), fusion.get(SAME_WORDS)
    tested = len(set(experiment.held_out(PROTOCOLS[FULL]).truth))
    lines = [
        f"Balanced accuracy on new speakers: {full.figure}, over {f'{tested} of the ' * (tested < classes)}{classes} "
        f"classes; chance is {chance:.1f}%."
    ]
    tests = [result for name, result in fusion.items() if name not in PROTOCOLS]
    lines += [
        _test_line(*pair, experiment.classes) for pair in zip(tests, experiment.layout.tests(len(tests)), strict=True)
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
    return with_findings(experiment.layout, lines)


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


def meaning_of(protocol: str) -> str:
    return PROTOCOLS[protocol].meaning if protocol in PROTOCOLS else "the final model, on a test corpus"


def protocol_meanings(results: Sequence[Result]) -> Table:
    return Table(
        ("protocol", "meaning"),
        [(name, meaning_of(name)) for name in fusion_by_protocol(results)],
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
