"""Stage 1: the frames of each front end, for every view of every recording."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import product
from pathlib import Path

from isogloss.audio import Audio
from isogloss.errors import InputError
from isogloss.evaluation.protocols import FULL, VIEWS, piece_key
from isogloss.experiment.inventory import read_inventory
from isogloss.experiment.layout import Layout
from isogloss.experiment.preparation import report_losses, require_every_class
from isogloss.features.bandwidth import within_band
from isogloss.features.recording import SHIFT_SECONDS, Recording
from isogloss.files import write_text
from isogloss.kaldi.data_dir import DataDir
from isogloss.kaldi.objects import ObjectWriter
from isogloss.kaldi.tables import COMPRESSED, write_archive
from isogloss.kaldi.text_tables import format_pairs, read_pairs
from isogloss.kaldi.utterances import map_utterances
from isogloss.links.base import Frames
from isogloss.links.chain import Node, apply_families, open_front_ends
from isogloss.links.front_ends import FrontEnd
from isogloss.speech.screening import heard
from isogloss.swap import front_ends as swap


def shard_list(layout: Layout, shard: int) -> Path:
    """A data directory with this shard's share of the audio."""
    return layout.root / "shards" / str(shard)


def shard_table(layout: Layout, view: str, front_end: str, table: str, shard: int) -> Path:
    return layout.features(view, front_end) / "parts" / f"{table}.{shard}.scp"


def shard_seconds(layout: Layout, view: str, shard: int) -> Path:
    return shard_list(layout, shard) / f"utt2speech.{view}"


def front_end(node: Node) -> FrontEnd:
    link = node.lineage[0].link
    assert isinstance(link, FrontEnd)
    return link


def compute_shard(
    layout: Layout,
    shard: int,
    views: Sequence[str],
    front_ends: Sequence[str],
    lengths: bool,
    kaldi: bool,
    detector: str,
) -> None:
    """Decodes each recording once, for all views and front ends. `lengths` also writes how much speech each has."""
    nodes, rate, band = layout.tree(front_ends).ends, layout.rate(), layout.band()
    swapped = swap.with_counterparts(nodes) if kaldi else []
    own = open_front_ends([node for node in nodes if node not in swapped], layout.root)

    def analysed(audio: Audio) -> list[tuple[str, int, Recording, dict[Node, Frames]]]:
        whole = heard(within_band(audio.samples, rate, band), rate, detector)
        return [
            (view, number, piece, apply_families(own, piece))
            for view in (views if whole.has_speech else ())
            for number, piece in enumerate(VIEWS[view](whole if view == FULL else whole.trimmed))
            if piece.has_speech
        ]

    def pieces() -> Iterator[tuple[tuple[str, str], Recording, dict[Node, Frames]]]:
        for utterance, found in map_utterances(DataDir.read(shard_list(layout, shard)), analysed, rate):
            if isinstance(found, InputError):
                raise InputError(f"{utterance}: {found}")
            yield from (((view, piece_key(view, utterance, number)), *rest) for view, number, *rest in found)  # type: ignore[misc]

    seconds: dict[str, dict[str, str]] = {view: {} for view in views}
    with ExitStack() as stack:
        writers = {}
        for view, node in product(views, nodes):
            for table in front_end(node).tables:
                path = shard_table(layout, view, node.name, table, shard)
                encode = COMPRESSED if front_end(node).compressed else ObjectWriter.array
                writers[view, node, table] = stack.enter_context(
                    write_archive(path.with_suffix(".ark"), path, encode=encode)
                )
        for (view, key), piece, features in swap.added(swapped, pieces(), shard_list(layout, shard)):
            seconds[view][key] = f"{piece.speech.sum() * SHIFT_SECONDS:.3f}"
            for node, frames in features.items():
                for table, values in zip(
                    front_end(node).tables, (frames.values, frames.speech, frames.pitch), strict=False
                ):
                    writers[view, node, table](key, values)
    for view in views if lengths else ():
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
    require_every_class(DataDir.read(layout.data), spoken)
    for view in views:
        write_text(
            layout.speech_seconds(view), format_pairs(joined(shard_seconds(layout, view, shard) for shard in numbers))
        )
        for node in layout.tree(front_ends).ends:
            for table in front_end(node).tables:
                entries = joined(shard_table(layout, view, node.name, table, shard) for shard in numbers)
                write_text(layout.features(view, node.name) / f"{table}.scp", format_pairs(entries))
