"""What the summary, the report and the model card all lead with."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from isogloss.errors import some_of
from isogloss.evaluation.protocols import FULL, NON_SPEECH, OTHER_CORPUS, OTHER_WORDS, PROTOCOLS, SAME_WORDS
from isogloss.evaluation.results import Result
from isogloss.fusion.selection import FUSION
from isogloss.io.data_dir import DataDir
from isogloss.io.files import read_json, read_text
from isogloss.io.tracing import is_there
from isogloss.report.experiment import FINAL_MODEL, Experiment
from isogloss.report.tables import Table
from isogloss.stages.held_out import held_out
from isogloss.stages.preparation import FINDINGS
from isogloss.stages.testing import CALLED_UNKNOWN

LABELLED_ROWS = "Rows ending in -tuned-on-test or -transductive have seen the test speakers, so they are not estimates."
_CAUTIONS = {
    "gender": "The label is a guess at male or female from an adult's voice. It is not a person's identity, and "
    "children's voices are outside what it knows.",
    "accent": "An accent is no evidence of a person's origin, nationality or first language.",
}
_WELL_ABOVE_CHANCE = 3.0  # points by which the interval must clear it


def _test_line(result: Result, test: Path, experiment: Experiment) -> str:
    classes, labels = experiment.classes, Counter(DataDir.read(test / "corpus").utt2lang.values())
    line = f"On {result.protocol}: {result.figure}, over {len(labels.keys() & set(classes))} of the model's classes."
    if others := {label: count for label, count in sorted(labels.items()) if label not in classes}:
        line += f" Its {sum(others.values())} utterance(s) of other classes were not tested: {some_of(others)}."
    if is_there(test / CALLED_UNKNOWN) and (unknown := int(read_text(test / CALLED_UNKNOWN))):
        line += f" Unless made to choose, the model calls {100 * unknown / result.tested:.0f}% of them unknown."
    unusable = result.skipped - sum(others.values())
    return line + f" {unusable} were unreadable, or had no speech." * bool(unusable)


def _on_other_corpora(experiment: Experiment) -> list[str]:
    if not (pooled := experiment.answers.get(OTHER_CORPUS)):
        return ["No corpus could be left out and tested, since too few of its classes are in the others."] * (
            len(set(experiment.data.spk2corpus.values())) > 1
        )
    folds = held_out(experiment.fusion, OTHER_CORPUS).by_fold().values()
    rows = {name: row for name, row in experiment.answers.items() if name.startswith(f"{OTHER_CORPUS}-")}
    return [
        f"Balanced accuracy on a corpus that training never heard: {pooled.figure}, with each left out in turn.",
        *(
            f"On {name.removeprefix(f'{OTHER_CORPUS}-')}, left out: {row.figure}, "
            f"for {some_of(sorted(set(fold.column('label'))), 12)}."
            for (name, row), fold in zip(rows.items(), folds, strict=True)
        ),
    ]


def headline(experiment: Experiment) -> list[str]:
    """The main figure, and whatever a reader needs to know before trusting it."""
    data, classes = experiment.data, len(experiment.classes)
    fusion, chance = experiment.answers, 100 / classes
    full, other, control = fusion[FULL], fusion.get(OTHER_WORDS), fusion.get(SAME_WORDS)
    tested = len(set(experiment.full.truth))
    tests = [result for name, result in fusion.items() if name not in PROTOCOLS and not name.startswith(OTHER_CORPUS)]
    lines = _on_other_corpora(experiment)
    lines += [_test_line(result, experiment.root / "test" / str(n), experiment) for n, result in enumerate(tests, 1)]
    lines.append(
        f"Balanced accuracy on new speakers: {full.figure}, over {f'{tested} of the ' * (tested < classes)}{classes} "
        f"classes; chance is {chance:.1f}%."
    )
    # A corpus need not say that it has one text: the gap between the two protocols shows it.
    if (data.has_one_text() and experiment.label != "gender") or (other and control and control.ci_low > other.ci_high):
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
    findings = read_json(experiment.root / "data" / FINDINGS)
    return [*findings["warnings"], *lines, *findings["notes"], *filter(None, [_CAUTIONS.get(experiment.label)])]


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


def measures_table(results: Sequence[Result]) -> Table:
    rows = [(row.system, row.protocol, row.cavg, row.eer, row.cllr, row.macro_f1) for row in results]
    return Table(("system", "protocol", "Cavg %", "EER %", "Cllr, bits", "macro F1 %"), rows, decimals=2)


def main_rows(experiment: Experiment) -> list[Result]:
    """Every kind of fusion under `full`, and the fusion itself under the other protocols."""
    singles = {node.name for node in experiment.systems}
    fused = (row for row in experiment.results if row.system not in singles)
    return [row for row in fused if row.protocol == FULL or row.system in (FUSION, FINAL_MODEL)]


def meaning_of(protocol: str) -> str:
    if protocol.startswith(f"{OTHER_CORPUS}-"):
        return "that corpus, trained on the others"
    return PROTOCOLS[protocol].meaning if protocol in PROTOCOLS else "a test corpus, of other speakers"
