"""Test corpora: kept apart from the training corpus, and classified by the final model."""

import logging
import os
from pathlib import Path

import numpy as np

from isogloss.corpora.entries import person
from isogloss.errors import InputError, some_of
from isogloss.evaluation.results import format_results, measure
from isogloss.experiment.inventory import find_copies, read_inventory
from isogloss.experiment.layout import Layout
from isogloss.experiment.preparation import report_losses
from isogloss.files import write_text
from isogloss.fusion.selection import FUSION
from isogloss.kaldi.data_dir import DataDir
from isogloss.kaldi.streams import files_named
from isogloss.kaldi.text_tables import format_pairs
from isogloss.kaldi.utterances import map_utterances
from isogloss.model import Model

log = logging.getLogger(__name__)

_CHANCE_OVERLAP = 0.03  # of the test speakers


def _is_coincidence(shared: set[str], known: DataDir, new: DataDir) -> bool:
    """Corpora that number their speakers will share a few numbers. It must be few, and the audio must lie apart."""
    folders = [
        {file.parent for location in data.wav.values() for file in files_named(location)} for data in (known, new)
    ]
    if not all(folders) or not all(map(str.isdecimal, shared)) or len(shared) > _CHANCE_OVERLAP * len(new.spk2utt()):
        return False
    one, other = (Path(os.path.commonpath([folder.absolute() for folder in each])) for each in folders)
    return not (one.is_relative_to(other) or other.is_relative_to(one))


def check_apart(training: Layout, test: Layout) -> None:
    known, new = DataDir.read(training.corpus), DataDir.read(test.corpus)
    trained = set(map(person, known.utt2spk.values()))
    shared = {speaker for speaker in new.utt2spk.values() if person(speaker) in trained}
    if shared and _is_coincidence(shared, known, new):
        log.warning(
            "a test corpus numbers some speakers as the training corpus does; taken for different people: %s",
            some_of(sorted(shared)),
        )
    elif shared:
        raise InputError(
            f"these speakers are in both the training corpus and a test corpus: {some_of(sorted(shared))}. "
            "Remove them from one or, if they are different people, rename them"
        )
    corpora = [(each, data, read_inventory(each.inventory)) for each, data in ((training, known), (test, new))]
    if copies := [f"{other} = {one}" for (first, one), (second, other) in find_copies(corpora) if first != second]:
        raise InputError(
            f"these test recordings are in the training corpus too, under other names: {some_of(copies)}. "
            "Remove them from one"
        )
    unknown = sorted(set(new.classes()) - set(known.classes()))
    if len(unknown) == len(new.classes()):
        raise InputError(
            f"a test corpus has only classes that the training corpus lacks ({some_of(unknown)}): "
            "use the same labels in both"
        )
    if unknown:
        log.warning("skipping a test corpus's classes that the training corpus lacks: %s", some_of(unknown))


def measure_model(model: Model, test: Layout, protocol: str) -> None:
    corpus = DataDir.read(test.corpus)
    data = corpus.subset(utterance for utterance, label in corpus.utt2lang.items() if label in model.classes)
    answers, lost = {}, {}
    for utterance, answer in map_utterances(data, model.answer, model.sample_rate):
        if isinstance(answer, InputError) or answer.probability is None:
            lost[utterance] = str(answer) if isinstance(answer, InputError) else "it has no speech"
        else:
            answers[utterance] = answer.label
    report_losses(lost, len(data.utt2spk))
    write_text(test.root / "utt2hyp", format_pairs(answers))
    said = np.searchsorted(model.classes, list(answers.values()))
    truth = np.searchsorted(model.classes, [data.utt2lang[utterance] for utterance in answers])
    speakers = np.array([data.utt2spk[utterance] for utterance in answers])
    write_text(
        test.results,
        format_results(measure({FUSION: said}, truth, speakers, protocol, len(corpus.utt2spk) - len(answers))),
    )
