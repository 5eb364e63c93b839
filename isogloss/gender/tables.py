"""Stages 1 to 4 of a gender recipe, over ark and scp files: features, training and scoring."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from isogloss.arrays import Array
from isogloss.audio import Audio, resample
from isogloss.backends.affine import transformed
from isogloss.errors import InputError
from isogloss.experiment.inventory import read_inventory
from isogloss.experiment.preparation import report_losses
from isogloss.features.bandwidth import within_band
from isogloss.features.recording import Recording
from isogloss.files import write_text
from isogloss.gender.augment import varied
from isogloss.gender.codebook import Codebooks
from isogloss.gender.encoded import MATRIX_FILE, WHISPER, Listener, fit_matrix
from isogloss.gender.network import Networks
from isogloss.gender.pitch_context import PitchInContext
from isogloss.gender.voice import (
    CLASSES,
    ENVELOPE_RATE,
    MALE,
    THESIS_CEPSTRA,
    envelopes,
    thesis_features,
    voiced_with_pitch,
)
from isogloss.kaldi.data_dir import DataDir
from isogloss.kaldi.model_files import read_matrix, write_matrix
from isogloss.kaldi.tables import checked, open_table, read_table, stack_vectors, write_archive
from isogloss.kaldi.text_tables import format_pairs, read_pairs
from isogloss.kaldi.utterances import map_utterances
from isogloss.links.chain import Tree
from isogloss.models.ubm_training import quiet_training, sample_frames
from isogloss.speech.screening import heard
from isogloss.swap import front_ends as swap
from isogloss.swap.binaries import fills_in

THESIS_TABLES = ("feats", "pitch", "vad")
TABLES = (*THESIS_TABLES, "envelopes", "copies")
NETWORKS = "networks"
_MOST_THESIS_FRAMES = 100_000  # of each gender
_COPIED_FRAMES = 666  # ten seconds


def clipped(audio: Audio, seconds: float, rate: int, band: Sequence[float]) -> Array:
    return within_band(resample(audio.samples[: round(seconds * audio.rate) or None], audio.rate, rate), rate, band)


def _varied_copy(original: Recording, rng: np.random.Generator) -> Recording:
    """A copy may be a little longer or shorter, and its speech lies where the original's does."""
    copy = Recording(varied(original.samples, ENVELOPE_RATE, rng), ENVELOPE_RATE)
    copy.spoken = original.spoken[np.arange(copy.frames) * original.frames // max(1, copy.frames)]
    return copy


def copied_utterance(key: str) -> str:
    return key.rpartition("-copy")[0]


def table_names(whisper: bool) -> tuple[str, ...]:
    return (*TABLES, WHISPER) if whisper else TABLES


def compute_features(
    data: DataDir,
    directory: Path,
    rate: int,
    clip_seconds: float,
    copies: int,
    seed: int,
    listener: Listener | None,
    kaldi: bool,
    detector: str,
    band: Sequence[float],
) -> None:
    """An utterance that is unreadable or has no voiced speech is left out here, and named when shards are joined."""

    def analysed(audio: Audio) -> tuple[Recording, dict[tuple[str, str], Array]]:
        """The entries by table, and by what their keys add to the utterance's name."""
        wide = clipped(audio, clip_seconds, rate, band)
        spoken = heard(clipped(audio, clip_seconds, ENVELOPE_RATE, band), ENVELOPE_RATE, detector).trimmed
        if not len(own := envelopes(spoken)):
            raise InputError("no speech")
        entries = {(name, ""): values for name, values in zip(THESIS_TABLES, thesis_features(wide, rate), strict=True)}
        if not entries["vad", ""].any():
            raise InputError("no voiced speech")
        entries["envelopes", ""], versions = own, {"": spoken}
        rng = np.random.default_rng([seed, zlib.crc32(spoken.samples.data)])  # the same copies in any shard
        size = min(spoken.frames, _COPIED_FRAMES)
        for suffix in (f"-copy{number + 1}" for number in range(copies)):
            first = int(rng.integers(spoken.frames - size + 1))
            copy = _varied_copy(spoken.cut(first, first + size - 1), rng)
            if len(frames := envelopes(copy)):
                entries["copies", suffix], versions[suffix] = frames, copy
        if listener:
            entries |= {(WHISPER, suffix): listener(version) for suffix, version in versions.items()}
        return Recording(wide, rate, all_speech=True), entries

    cepstra = Tree([THESIS_CEPSTRA] * kaldi, rate).ends
    if kaldi:
        fills_in("RAPT, Sohn's voice activity detector, or the default classifier's envelopes")
    with ExitStack() as stack:
        writers = {
            name: stack.enter_context(write_archive(directory / f"{name}.ark", directory / f"{name}.scp"))
            for name in table_names(bool(listener))
        }

        def pieces() -> Iterator[swap.Piece]:
            for utterance, result in map_utterances(data, analysed):
                if not isinstance(result, InputError):
                    for (name, suffix), values in result[1].items():
                        if name != "feats" or not kaldi:
                            writers[name](utterance + suffix, values)
                    yield ("voice", utterance), result[0], {}

        for (_, utterance), _, found in swap.added(cepstra, pieces(), directory):
            for frames in found.values():
                writers["feats"](utterance, frames.values[:, 1:])


def join_features(inventory: Path, directory: Path, shards: Sequence[Path], whisper: bool) -> None:
    joined = {
        name: {key: place for shard in shards for key, place in read_pairs(shard / f"{name}.scp").items()}
        for name in table_names(whisper)
    }
    listed = read_inventory(inventory)
    report_losses(
        {key: facts.fault or "it has no voiced speech" for key, facts in listed.items() if key not in joined["feats"]},
        len(listed),
    )
    for name, entries in joined.items():
        write_text(directory / f"{name}.scp", format_pairs(entries))


def thesis_frames(features: Path) -> Callable[[str], Array]:
    tables = [open_table(f"scp:{features / name}.scp") for name in THESIS_TABLES]
    return lambda key: voiced_with_pitch(
        *(checked(key, table[key], ndim) for table, ndim in zip(tables, (2, 2, 1), strict=True))
    )


def _by_gender(labels: Path) -> list[list[str]]:
    genders = read_pairs(labels)
    if missing := set(CLASSES) - set(genders.values()):
        raise InputError(f"{labels} has no utterance of gender {missing.pop()}: training needs both, in every fold")
    return [[key for key in genders if genders[key] == gender] for gender in CLASSES]


def _size(model: str) -> int:
    size = model.rpartition("-")[2]
    if not size.isdecimal() or not int(size):
        raise InputError(f"'{model}' is not a model: write {NETWORKS}, codebook-16 or codebook-16/pitch-4")
    return int(size)


def _train_networks(features: Path, keys: list[list[str]], seed: int) -> Networks:
    clean, copies = (open_table(f"scp:{features / name}.scp") for name in ("envelopes", "copies"))

    def utterances(own: set[str]) -> Iterator[Array]:
        yield from (checked(key, clean[key], 2) for key in sorted(own))
        yield from (checked(key, copies[key], 2) for key in copies if copied_utterance(key) in own)

    return Networks.fit([utterances(set(own)) for own in keys], seed)


@quiet_training()
def train_models(features: Path, labels: Path, directory: Path, models: Sequence[str], seed: int) -> None:
    keys = _by_gender(labels)
    if NETWORKS in models:
        _train_networks(features, keys, seed).save(directory / NETWORKS)
    if WHISPER in models:
        table, genders = open_table(f"scp:{features / WHISPER}.scp"), read_pairs(labels)
        known = {key: genders.get(key) or genders.get(copied_utterance(key)) for key in table}
        used = [key for key in known if known[key]]
        matrix = fit_matrix(
            stack_vectors(table, used, features), np.array([known[key] == CLASSES[MALE] for key in used])
        )
        write_matrix(directory / WHISPER / MATRIX_FILE, matrix)
    if thesis := [model for model in models if model not in (NETWORKS, WHISPER)]:
        frames = [sample_frames(map(thesis_frames(features), own), _MOST_THESIS_FRAMES, seed) for own in keys]
        for model in thesis:
            if "/" in model:
                PitchInContext.fit(Codebooks.load((directory / model).parent), frames, _size(model), seed).save(
                    directory / model
                )
            else:
                Codebooks.fit(frames, _size(model), seed).save(directory / model)


def model_files(directory: Path, models: Iterable[str]) -> Iterator[Path]:
    for model in models:
        if model == NETWORKS:
            yield from (path for paths in Networks.files(directory / model) for path in paths)
        elif model == WHISPER:
            yield directory / model / MATRIX_FILE
        else:
            yield directory / model / (PitchInContext if "/" in model else Codebooks).FILE


def score_models(features: Path, directory: Path, tag: str, models: Sequence[str]) -> None:
    """Scores every utterance. The networks and Whisper also score the varied copies, which calibration draws on."""
    with ExitStack() as stack:
        writers = {
            model: stack.enter_context(write_archive(directory / model / f"scores.{tag}.ark")) for model in models
        }
        if NETWORKS in models:
            networks = Networks.load(directory / NETWORKS)
            for name in ("envelopes", "copies"):
                for key, frames in read_table(f"scp:{features / name}.scp"):
                    writers[NETWORKS](key, networks.scores(checked(key, frames, 2)))
        if WHISPER in models:
            matrix = read_matrix(directory / WHISPER / MATRIX_FILE)
            for key, vector in read_table(f"scp:{features / WHISPER}.scp"):
                writers[WHISPER](key, transformed(vector, matrix))
        thesis = {
            model: (PitchInContext if "/" in model else Codebooks).load(directory / model)
            for model in models
            if model not in (NETWORKS, WHISPER)
        }
        frames_of = thesis_frames(features)
        for key in read_pairs(features / "feats.scp") if thesis else ():
            frames = frames_of(key)
            for model, classifier in thesis.items():
                writers[model](key, classifier.scores(frames))
