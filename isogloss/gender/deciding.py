"""Stages 5 and 7 of a gender recipe: the loop-back, the results, and the model."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np

from isogloss.arrays import Array
from isogloss.audio import Audio
from isogloss.backends.affine import transformed
from isogloss.errors import InputError
from isogloss.evaluation.metrics import accuracy_weights
from isogloss.evaluation.results import Result, format_results, measure, read_results
from isogloss.experiment.inventory import read_inventory
from isogloss.experiment.trial import require_agreement, trial_keys
from isogloss.files import copy_file, read_json, to_tsv, write_text
from isogloss.fusion.calibration import Calibration
from isogloss.fusion.selection import FUSION
from isogloss.gender.encoded import MATRIX_FILE, WHISPER, whisper_nodes
from isogloss.gender.loop_back import MOST_SEMITONES, loop_back
from isogloss.gender.model import GenderModel, conditions
from isogloss.gender.network import Networks
from isogloss.gender.pitch_context import PitchInContext
from isogloss.gender.pitch_shift import shifted
from isogloss.gender.settings import Corpus, GenderExperiment, GenderSplit
from isogloss.gender.tables import NETWORKS, clipped, copied_utterance
from isogloss.gender.voice import CLASSES, thesis_features, voiced_with_pitch
from isogloss.kaldi.data_dir import DataDir
from isogloss.kaldi.model_files import read_matrix
from isogloss.kaldi.tables import open_table, read_table, read_vectors, write_archive
from isogloss.kaldi.text_tables import format_pairs, read_pairs
from isogloss.kaldi.utterances import map_utterances
from isogloss.model import DESCRIPTION
from isogloss.own_files import replaced_directory
from isogloss.report.gender import gender_card
from isogloss.whisper.weights import encoder_sources

FINAL = "final-model"


def _tested(experiment: GenderExperiment, corpus: Corpus, speakers: frozenset[str]) -> list[str]:
    """A test corpus is tested whole, and the training corpus only on the given speakers."""
    keys = read_pairs(corpus.features / "feats.scp")
    return [key for key in keys if corpus is not experiment.training or corpus.data.utt2spk[key] in speakers]


def loop_back_file(experiment: GenderExperiment, corpus: Corpus) -> Path:
    """For each utterance, a row for each split and pitch model: the answer, and the semitones that it took."""
    return experiment.layout.fusion / f"loop-back.{corpus.tag}.ark"


def run_loop_back(experiment: GenderExperiment, corpus: Corpus) -> None:
    """Each shift of an utterance is analysed at most once, however many models ask for it."""
    settings, rate, band = experiment.settings, experiment.rate, experiment.layout.band()
    models = [PitchInContext.load(split.path / name) for split in experiment.splits for name in settings.pitch_models()]

    def decided(audio: Audio) -> Array:
        samples = clipped(audio, settings.clip_seconds, rate, band)

        @cache
        def frames_at(semitones: int) -> Array:
            return voiced_with_pitch(
                *thesis_features(shifted(samples, rate, semitones) if semitones else samples, rate)
            )

        def opinions(model: PitchInContext, semitones: int) -> tuple[int, int] | None:
            frames = frames_at(semitones)
            return (
                (int(model.codebooks.scores(frames).argmax()), int(model.scores(frames).argmax()))
                if len(frames)
                else None
            )

        return np.array([loop_back(partial(opinions, model)) for model in models], np.float32)

    with write_archive(loop_back_file(experiment, corpus)) as write:
        for key, result in map_utterances(corpus.data.subset(read_pairs(corpus.features / "feats.scp")), decided):
            if isinstance(result, InputError):
                raise InputError(f"{key}: {result}")
            write(key, result)


def _summed(split: GenderSplit, models: Sequence[str], corpus: Corpus, keys: Sequence[str]) -> Array:
    return np.sum([read_vectors(split.scores(model, corpus), keys) for model in models], axis=0)


def _default_rows(name: str, models: list[str]) -> dict[str, list[str]]:
    """The answer itself and, if it has several parts, each alone."""
    return {name: models} | {f"{name}/{model}": [model] for model in models if len(models) > 1}


class _Tally:
    """Systems' answers on one corpus, pooled over splits."""

    def __init__(self, experiment: GenderExperiment, corpus: Corpus) -> None:
        self._experiment, self._corpus = experiment, corpus
        self.keys: list[str] = []
        self.answers: dict[str, list[int]] = defaultdict(list)

    def add(self, split: GenderSplit, speakers: frozenset[str], systems: dict[str, list[str]]) -> list[str]:
        """Each system answers by the sum of its models' scores."""
        keys = _tested(self._experiment, self._corpus, speakers)
        self.keys += keys
        for system, models in systems.items() if keys else ():
            self.answers[system] += _summed(split, models, self._corpus, keys).argmax(axis=1).tolist()
        return keys

    @property
    def truth(self) -> Array:
        return np.searchsorted(CLASSES, [self._corpus.data.utt2lang[key] for key in self.keys])

    def results(self) -> list[Result]:
        corpus = self._corpus
        skipped = len(DataDir.read(corpus.layout.corpus).utt2spk) - len(read_pairs(corpus.features / "feats.scp"))
        speakers = np.array(list(map(corpus.data.group, self.keys)))
        folds = len(self._experiment.splits) if corpus is self._experiment.training else 1
        answers = {system: np.array(said) for system, said in self.answers.items()}
        return measure(answers, self.truth, speakers, corpus.protocol, skipped, folds) if answers else []

    def shares(self, values: Iterable[int], wanted: int | None = None) -> list[object]:
        """For each gender, the per cent of its utterances whose value is `wanted`, by default that gender."""
        found, truth = np.array(list(values)), self.truth
        return [
            round(100 * float(np.mean(found[truth == gender] == (gender if wanted is None else wanted))), 2)
            if gender in truth
            else ""
            for gender in range(2)
        ]

    def write_answers(self, path: Path, system: str) -> None:
        write_text(
            path,
            format_pairs({key: CLASSES[answer] for key, answer in zip(self.keys, self.answers[system], strict=True)}),
        )


def evaluate(experiment: GenderExperiment) -> None:
    settings, fusion = experiment.settings, experiment.layout.fusion
    results: list[Result] = []
    recalls: list[Sequence[object]] = [("system", "protocol", "female %", "male %")]
    shifts: list[Sequence[object]] = [("system", "protocol", "semitones", "female %", "male %")]
    for corpus in experiment.corpora:
        default, thesis = _Tally(experiment, corpus), _Tally(experiment, corpus)
        semitones: dict[str, list[int]] = defaultdict(list)
        looped = dict(read_table(f"ark:{loop_back_file(experiment, corpus)}")) if settings.pitch_models() else {}
        for number, split in enumerate(experiment.splits):
            default.add(split, split.test, _default_rows(FUSION, settings.defaults()))
            keys = thesis.add(
                split, split.thesis_test, {name: [name] for name in (*settings.codebooks(), *settings.pitch_models())}
            )
            for row, name in enumerate(settings.pitch_models(), number * len(settings.pitch_models())):
                thesis.answers[f"{name}/loop-back"] += [int(looped[key][row, 0]) for key in keys]
                semitones[f"{name}/loop-back"] += [int(looped[key][row, 1]) for key in keys]
        for tally in (default, thesis):
            results += tally.results()
            recalls += [(system, corpus.protocol, *tally.shares(said)) for system, said in tally.answers.items()]
        shifts += [
            (system, corpus.protocol, count, *thesis.shares(used, count))
            for system, used in semitones.items()
            for count in range(MOST_SEMITONES + 1)
        ]
        if corpus is experiment.training:
            default.write_answers(fusion / "utt2hyp", FUSION)
    write_text(fusion / "by-gender.tsv", to_tsv(recalls))
    write_text(fusion / "shifts.tsv", to_tsv(shifts))
    write_text(experiment.layout.fold_results, format_results(results))


def _calibration(experiment: GenderExperiment) -> Calibration:
    """From held-out speakers, and from their varied copies, which stand in for other corpora."""
    corpus = experiment.training
    frames = {
        key: len(values)
        for name in ("envelopes", "copies")
        for key, values in read_table(f"scp:{corpus.features / name}.scp")
    }
    scores: list[Array] = []
    counts: list[int] = []
    genders: list[int] = []
    for split in experiment.splits:
        utterances = {key: key if key in corpus.data.utt2spk else copied_utterance(key) for key in frames}
        keys = [key for key, utterance in utterances.items() if corpus.data.utt2spk[utterance] in split.test]
        scores += list(_summed(split, experiment.settings.defaults(), corpus, keys))
        counts += [frames[key] for key in keys]
        genders += [CLASSES.index(corpus.data.utt2lang[utterances[key]]) for key in keys]
    truth, speakers = np.array(genders), sum(len(split.test) for split in experiment.splits)
    return Calibration.fit(
        np.array(scores), conditions(np.array(counts)), truth, accuracy_weights(truth, True), speakers
    )


def _try_out(experiment: GenderExperiment, model: GenderModel) -> None:
    settings, features = experiment.settings, experiment.training.features
    frames, inventory = open_table(f"scp:{features}/envelopes.scp"), read_inventory(experiment.layout.inventory)
    keys = trial_keys({key: inventory[key].seconds for key in frames})
    stored = np.array([model.networks.scores(frames[key]) for key in keys])
    if model.whisper:
        matrix = read_matrix(experiment.final.path / WHISPER / MATRIX_FILE)
        stored += transformed(read_vectors(features / f"{WHISPER}.scp", keys), matrix)

    def from_audio(audio: Audio) -> dict[str, Array]:
        samples = clipped(audio, settings.clip_seconds, model.sample_rate, [])
        return {
            NETWORKS: model.scores(model.hear(Audio(samples, model.sample_rate, audio.rate), settings.speech_detector))[
                0
            ]
        }

    require_agreement(experiment.training.data, keys, {NETWORKS: stored}, from_audio, None)


def export_model(experiment: GenderExperiment) -> None:
    """Also measures the final model on each test corpus."""
    layout, final = experiment.layout, experiment.final
    results = [result for result in read_results(layout.fold_results) if result.system == FUSION][:1]
    for corpus in experiment.tests:
        tally = _Tally(experiment, corpus)
        tally.add(final, frozenset(), _default_rows(FINAL, experiment.settings.defaults()))
        tally.write_answers(corpus.layout.root / "utt2hyp", FINAL)
        write_text(corpus.layout.results, format_results(tally.results()))
        results += tally.results()
    layers = experiment.settings.whisper
    pretrained = layout.pretrained_files(whisper_nodes(layers))
    model = GenderModel(
        Networks.load(final.path / NETWORKS),
        _calibration(experiment),
        layers,
        encoder_sources(pretrained),
        layout.band(),
    )
    with replaced_directory(layout.model) as directory:
        model.networks.save(directory)
        for source in pretrained:
            copy_file(source, directory / source.relative_to(layout.root))
        if layers:
            copy_file(final.path / WHISPER / MATRIX_FILE, directory / WHISPER / MATRIX_FILE)
        model.describe(directory)
        _try_out(experiment, GenderModel.from_stored(directory, read_json(directory / DESCRIPTION)))
        write_text(directory / "README.md", gender_card(experiment, results))
