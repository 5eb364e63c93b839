"""Test corpora: kept apart from the training corpus, and classified by the final model."""

import logging

import numpy as np

from isogloss.errors import InputError, some_of
from isogloss.evaluation.results import format_results, measure
from isogloss.experiment.layout import Layout
from isogloss.experiment.preparation import read_inventory, report_losses
from isogloss.files import write_text
from isogloss.fusion.selection import FUSION
from isogloss.kaldi.data_dir import DataDir
from isogloss.kaldi.text_tables import format_pairs
from isogloss.kaldi.utterances import map_utterances
from isogloss.model import Model

log = logging.getLogger(__name__)


def check_apart(training: Layout, test: Layout) -> None:
    known, new = DataDir.read(training.corpus), DataDir.read(test.corpus)
    if shared := set(known.utt2spk.values()) & set(new.utt2spk.values()):
        raise InputError(
            f"these speakers are in both the training corpus and a test corpus: {some_of(sorted(shared))}. "
            "Remove them from one or, if they are different people, rename them"
        )
    heard = {facts.checksum for facts in read_inventory(training.inventory).values()} - {""}
    if copies := [utterance for utterance, facts in read_inventory(test.inventory).items() if facts.checksum in heard]:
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


def measure_model(model: Model, test: Layout, protocol: str, seed: int) -> None:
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
        format_results(measure({FUSION: said}, truth, speakers, protocol, len(corpus.utt2spk) - len(answers), seed)),
    )
