"""Test corpora: kept apart from the training corpus, and classified by the final model."""

import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from isogloss.corpora.combining import namesakes
from isogloss.errors import InputError, some_of
from isogloss.evaluation.background import own_classes
from isogloss.evaluation.results import format_results, measure
from isogloss.inference.evidence import Evidence
from isogloss.inference.model import Model
from isogloss.io.data_dir import DataDir
from isogloss.io.files import write_text
from isogloss.io.own_files import write_own
from isogloss.io.tables import open_vectors, stack_vectors
from isogloss.io.text_tables import format_pairs
from isogloss.io.utterances import map_utterances
from isogloss.stages.inventory import Inventory, find_copies
from isogloss.stages.preparation import durations, report_losses

log = logging.getLogger(__name__)

CALLED_UNKNOWN = "num_unknown"  # how many of the utterances tested the model would have called unknown


def with_known_classes(known: DataDir, new: DataDir) -> DataDir:
    unknown = sorted(set(new.classes()) - set(own_classes(known.classes())))
    if len(unknown) == len(new.classes()):
        raise InputError(
            f"a test corpus has only classes that the training corpus lacks ({some_of(unknown)}): "
            "use the same labels in both"
        )
    if unknown:
        log.warning("skipping a test corpus's classes that the training corpus lacks: %s", some_of(unknown))
    return new.subset(key for key, label in new.utt2lang.items() if label not in unknown)


def prepare_test_data(training: Inventory, test: Inventory, directory: Path) -> None:
    """Writes the utterances that can be tested, once the corpus is known to lie apart from the training corpus."""
    known, new = training.corpus, test.corpus
    namesakes(known, new, "the training corpus and a test corpus")
    if copies := [
        f"{other} = {one}" for (first, one), (second, other) in find_copies([training, test]) if first != second
    ]:
        raise InputError(
            f"these test recordings are in the training corpus too, under other names: {some_of(copies)}. "
            "Remove them from one"
        )
    labelled = list(with_known_classes(known, new).utt2spk)
    report_losses(lost := {key: test.facts[key].fault for key in labelled if test.facts[key].fault}, len(labelled))
    data = new.subset(key for key in labelled if key not in lost)
    data.close_segments(lambda key: test.facts[key].seconds)
    write_own(directory, data.tables() | durations(data, test))


def measure_model(
    model: Model, data: DataDir, listed: int, directory: Path, row: str, protocol: str, vectors: str = ""
) -> None:
    """`listed` is how many utterances the corpus had, before any were left out."""
    data = data.subset(utterance for utterance, label in data.utt2lang.items() if label in model.classes)
    results: Iterable[tuple[str, Evidence | InputError | None]]
    if model.takes_vectors:
        table = stack_vectors(open_vectors(Path(vectors)), list(data.utt2spk), vectors)
        results = zip(data.utt2spk, model.evidence_of_vectors(table), strict=True)
    else:
        results = map_utterances(data, model.evidence, model.sample_rate)
    answers, lost, unknown = {}, {}, 0
    for utterance, found in results:
        if isinstance(found, Evidence):
            answers[utterance] = model.decide(found, closed_set=True)
            unknown += model.decide(found).label not in model.classes
        else:
            lost[utterance] = str(found or "it has no speech")
    report_losses(lost, len(data.utt2spk))
    write_text(directory / "utt2hyp", format_pairs({key: answer.label for key, answer in answers.items()}))
    write_text(directory / CALLED_UNKNOWN, f"{unknown}\n")
    probabilities = np.array([list(answer.probabilities.values()) for answer in answers.values()])
    truth = np.searchsorted(model.classes, [data.utt2lang[utterance] for utterance in answers])
    speakers, systems = (
        np.array([data.utt2spk[key] for key in answers]),
        {row: (probabilities.argmax(axis=1), probabilities)},
    )
    write_text(
        directory / "results.tsv", format_results(measure(systems, truth, speakers, protocol, listed - len(answers)))
    )
