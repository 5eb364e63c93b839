"""Stage 1, and the reading of its frames by later stages."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from isogloss.audio import Audio
from isogloss.errors import InputError
from isogloss.evaluation.protocols import FULL, VIEWS, piece_key
from isogloss.experiment.layout import Layout
from isogloss.experiment.preparation import read_inventory, report_losses
from isogloss.features.recording import SHIFT_SECONDS, Recording
from isogloss.files import write_text
from isogloss.kaldi.data_dir import DataDir
from isogloss.kaldi.tables import checked, open_table, write_archive
from isogloss.kaldi.text_tables import format_pairs, read_pairs
from isogloss.kaldi.utterances import map_utterances
from isogloss.kaldi.voiced import speech_mask
from isogloss.links.base import Frames
from isogloss.links.chain import Node
from isogloss.parallel import ordered_map

TABLES = ("feats", "vad")


def shard_list(layout: Layout, shard: int) -> Path:
    """A data directory with this shard's share of the audio."""
    return layout.root / "shards" / str(shard)


def shard_table(layout: Layout, view: str, front_end: str, table: str, shard: int) -> Path:
    return layout.features(view, front_end) / "parts" / f"{table}.{shard}.scp"


def shard_seconds(layout: Layout, view: str, shard: int) -> Path:
    return shard_list(layout, shard) / f"utt2speech.{view}"


def compute_shard(layout: Layout, shard: int, views: Sequence[str], front_ends: Sequence[str]) -> None:
    """Decodes each recording once, for all views and front ends."""
    nodes, rate = layout.tree(front_ends).ends, layout.rate()

    def analysed(audio: Audio) -> list[tuple[str, int, float, list[Frames]]]:
        whole = Recording(audio.samples, rate)
        return [
            (view, number, piece.speech.sum() * SHIFT_SECONDS, [node.link.apply(piece) for node in nodes])
            for view in (views if whole.has_speech else ())
            for number, piece in enumerate(VIEWS[view](whole))
            if piece.has_speech
        ]

    seconds: dict[str, dict[str, str]] = {view: {} for view in views}
    with ExitStack() as stack:
        paths = {
            (view, name, table): shard_table(layout, view, name, table, shard)
            for view in views
            for name in front_ends
            for table in TABLES
        }
        writers = {
            place: stack.enter_context(write_archive(path.with_suffix(".ark"), path)) for place, path in paths.items()
        }
        for utterance, pieces in map_utterances(DataDir.read(shard_list(layout, shard)), analysed, rate):
            if isinstance(pieces, InputError):
                raise InputError(f"{utterance}: {pieces}")
            for view, number, length, features in pieces:
                key = piece_key(view, utterance, number)
                seconds[view][key] = f"{length:.3f}"
                for name, frames in zip(front_ends, features, strict=True):
                    writers[view, name, "feats"](key, frames.values)
                    writers[view, name, "vad"](key, frames.speech)
    for view in views:
        write_text(shard_seconds(layout, view, shard), format_pairs(seconds[view]))


def join_shards(layout: Layout, shards: int, views: Sequence[str], front_ends: Sequence[str]) -> None:
    def joined(parts: Iterator[Path]) -> dict[str, str]:
        return {key: value for part in parts for key, value in read_pairs(part).items()}

    numbers = range(1, shards + 1)
    inventory = read_inventory(layout.inventory)
    spoken = joined(shard_seconds(layout, FULL, shard) for shard in numbers)
    lost = {
        utterance: facts.fault or "it has no speech"
        for utterance, facts in inventory.items()
        if utterance not in spoken
    }
    report_losses(lost, len(inventory))
    for view in views:
        write_text(
            layout.speech_seconds(view), format_pairs(joined(shard_seconds(layout, view, shard) for shard in numbers))
        )
        for name in front_ends:
            for table in TABLES:
                entries = joined(shard_table(layout, view, name, table, shard) for shard in numbers)
                write_text(layout.features(view, name) / f"{table}.scp", format_pairs(entries))


class FrameSource:
    """Pieces' frames as they leave `node`. They are read and transformed on each pass, so none stay in memory."""

    def __init__(self, layout: Layout, view: str, node: Node, keys: Sequence[str]) -> None:
        front_end, *self._transforms = node.lineage
        self._folder = layout.features(view, front_end.name)
        self._features, self._vad = (open_table(f"scp:{self._folder / table}.scp") for table in TABLES)
        self._keys = keys

    def _frames(self, key: str) -> Frames:
        if key not in self._features:
            raise InputError(f"{self._folder / 'feats.scp'} lacks {key}: add it, or run again with --stage 1")
        values = checked(key, self._features[key], 2).astype(np.float32, copy=False)
        frames = Frames(values, speech_mask(key, values, self._vad))
        if not frames.speech.any():
            raise InputError(f"{self._folder / 'vad.scp'} gives {key} no speech: mend it, or run again with --stage 1")
        for node in self._transforms:
            frames = node.link.apply(frames)
        return frames

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[Frames]:
        return ordered_map(self._frames, self._keys)
