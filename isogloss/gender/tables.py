"""Stages 1 to 4 of a gender recipe, over ark and scp files: features, training and scoring."""

import logging
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from isogloss.arrays import Array
from isogloss.audio import Audio, resample
from isogloss.errors import InputError
from isogloss.experiment.preparation import read_inventory, report_losses
from isogloss.files import write_text
from isogloss.gender.augment import varied
from isogloss.gender.codebook import Codebooks
from isogloss.gender.network import Networks
from isogloss.gender.pitch_context import PitchInContext
from isogloss.gender.voice import CLASSES, ENVELOPE_RATE, envelopes, thesis_features, voiced_with_pitch
from isogloss.kaldi.data_dir import DataDir
from isogloss.kaldi.tables import open_table, read_table, write_archive
from isogloss.kaldi.text_tables import format_pairs, read_pairs
from isogloss.kaldi.utterances import map_utterances
from isogloss.models.ubm_training import sample_frames

THESIS_TABLES = ("feats", "pitch", "vad")
TABLES = (*THESIS_TABLES, "envelopes", "copies")
NETWORKS = "networks"
_MOST_THESIS_FRAMES = 100_000  # of each gender
_COPIED_SECONDS = 10


def clipped(audio: Audio, seconds: float, rate: int) -> Array:
    return resample(audio.samples[: round(seconds * audio.rate) or None], audio.rate, rate)


def copied_utterance(key: str) -> str:
    return key.rpartition("-copy")[0]


def compute_features(data: DataDir, directory: Path, rate: int, clip_seconds: float, copies: int, seed: int) -> None:
    """An utterance that is unreadable or has no voiced speech is left out here, and named when shards are joined."""

    def analysed(audio: Audio) -> tuple[dict[str, Array], list[Array]]:
        narrow = clipped(audio, clip_seconds, ENVELOPE_RATE)
        if not len(own := envelopes(narrow, ENVELOPE_RATE)):
            raise InputError("no speech")
        tables = dict(zip(THESIS_TABLES, thesis_features(clipped(audio, clip_seconds, rate), rate), strict=True))
        if not tables["vad"].any():
            raise InputError("no voiced speech")
        rng = np.random.default_rng([seed, zlib.crc32(narrow.data)])  # the same copies in any shard
        size = min(len(narrow), _COPIED_SECONDS * ENVELOPE_RATE)
        parts = (narrow[rng.integers(len(narrow) - size + 1) :][:size] for _ in range(copies))
        return tables | {"envelopes": own}, [
            envelopes(varied(part, ENVELOPE_RATE, rng), ENVELOPE_RATE) for part in parts
        ]

    with ExitStack() as stack:
        writers = {
            name: stack.enter_context(write_archive(directory / f"{name}.ark", directory / f"{name}.scp"))
            for name in TABLES
        }
        for utterance, result in map_utterances(data, analysed):
            if not isinstance(result, InputError):
                for name, values in result[0].items():
                    writers[name](utterance, values)
                for number, frames in enumerate(result[1], 1):
                    if len(frames):
                        writers["copies"](f"{utterance}-copy{number}", frames)


def join_features(inventory: Path, directory: Path, shards: Sequence[Path]) -> None:
    joined = {
        name: {key: place for shard in shards for key, place in read_pairs(shard / f"{name}.scp").items()}
        for name in TABLES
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
    return lambda key: voiced_with_pitch(*(table[key] for table in tables))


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
        yield from (clean[key] for key in sorted(own))
        yield from (copies[key] for key in copies if copied_utterance(key) in own)

    return Networks.fit([utterances(set(own)) for own in keys], seed)


def train_models(features: Path, labels: Path, directory: Path, models: Sequence[str], seed: int) -> None:
    keys = _by_gender(labels)
    if NETWORKS in models:
        _train_networks(features, keys, seed).save(directory / NETWORKS)
    if thesis := [model for model in models if model != NETWORKS]:
        logging.getLogger("isogloss.models").setLevel(
            logging.WARNING
        )  # hundreds of tiny GMMs would each log every iteration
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
        else:
            yield directory / model / (PitchInContext if "/" in model else Codebooks).FILE


def score_models(features: Path, directory: Path, tag: str, models: Sequence[str]) -> None:
    """Scores every utterance. The networks also score the varied copies, which calibration draws on."""
    with ExitStack() as stack:
        writers = {
            model: stack.enter_context(write_archive(directory / model / f"scores.{tag}.ark")) for model in models
        }
        if NETWORKS in models:
            networks = Networks.load(directory / NETWORKS)
            for name in ("envelopes", "copies"):
                for key, frames in read_table(f"scp:{features / name}.scp"):
                    writers[NETWORKS](key, networks.scores(frames))
        thesis = {
            model: (PitchInContext if "/" in model else Codebooks).load(directory / model)
            for model in models
            if model != NETWORKS
        }
        frames_of = thesis_frames(features)
        for key in read_pairs(features / "feats.scp") if thesis else ():
            frames = frames_of(key)
            for model, classifier in thesis.items():
                writers[model](key, classifier.scores(frames))
