"""Stage 1: the frames of each front end, for each utterance and for its excerpts."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from isogloss.encoders.cache import cache_folder
from isogloss.errors import InputError, some_of
from isogloss.evaluation.protocols import COPIES, FULL
from isogloss.features.bandwidth import within_band
from isogloss.features.recording import SHIFT_SECONDS, Recording
from isogloss.io.audio import Audio
from isogloss.io.data_dir import DataDir
from isogloss.io.files import update_text, write_text
from isogloss.io.objects import ObjectWriter
from isogloss.io.tables import COMPRESSED, write_archive
from isogloss.io.text_tables import format_pairs, read_pairs
from isogloss.io.utterances import map_utterances
from isogloss.links.base import Frames
from isogloss.links.chain import Node, Tree, apply_families, open_front_ends
from isogloss.speech.screening import heard
from isogloss.stages.excerpts import EXCERPTS, Excerpts, varied_copies
from isogloss.stages.kaldi import front_ends as kaldi_front_ends
from isogloss.stages.preparation import report_losses

SOURCES = "utt2source"  # each excerpt's utterance, its start and end within that, and its seconds of speech


def view_folder(root: Path, excerpt: str) -> Path:
    return root if excerpt == FULL else root / "views" / excerpt


def _nodes_for(excerpt: str, nodes: Sequence[Node]) -> list[Node]:
    return [node for node in nodes if node.front_end and (node.front_end.takes_copies or excerpt != COPIES)]


def _tables(root: Path, excerpts: Sequence[str], nodes: Sequence[Node]) -> dict[tuple[str, Node, str], Path]:
    """Each table's folder."""
    return {
        (excerpt, node, table): view_folder(root, excerpt) / "feats" / node.name
        for excerpt in excerpts
        for node in _nodes_for(excerpt, nodes)
        for table in (node.front_end.tables if node.front_end else ())
    }


@dataclass(frozen=True)
class Hearing:
    """All that is done to a recording before its front ends."""

    rate: int
    band: Sequence[float]
    detector: str
    clip_seconds: float = 0.0

    def __call__(self, audio: Audio) -> Recording:
        samples = audio.samples[: round(self.clip_seconds * self.rate) or None]
        return heard(within_band(samples, self.rate, self.band), self.rate, self.detector)


def excerpt_makers(names: Sequence[str], copies: int, seed: int) -> dict[str, Callable[[Recording], Excerpts]]:
    known = dict(EXCERPTS)
    known[COPIES], known[FULL] = partial(varied_copies, copies, seed), lambda whole: {"": whole}
    return {name: known[name] for name in names}


def use_cache(nodes: Sequence[Node]) -> None:
    for front_end in filter(None, (node.front_end for node in nodes)):
        front_end.cache = cache_folder()


def compute_part(
    data: DataDir,
    root: Path,
    part: str,
    chains: Sequence[str],
    makers: dict[str, Callable[[Recording], Excerpts]],
    hearing: Hearing,
    encoders: Path,
    kaldi: bool,
) -> None:
    """Decodes each recording once, for all excerpts and front ends."""
    nodes = Tree(chains, hearing.rate).ends
    swapped = kaldi_front_ends.with_counterparts(nodes) if kaldi else []
    own = open_front_ends([node for node in nodes if node not in swapped], encoders)
    use_cache(nodes)
    sources: dict[str, dict[str, str]] = {name: {} for name in makers}

    def analysed(audio: Audio) -> list[tuple[str, str, Recording, dict[Node, Frames]]]:
        whole = hearing(audio)
        return [
            (name, suffix, excerpt, apply_families(filter(None, (_nodes_for(name, each) for each in own)), excerpt))
            for name, make in (makers.items() if whole.has_speech else ())
            for suffix, excerpt in make(whole if name == FULL else whole.trimmed).items()
            if excerpt.has_speech
        ]

    def excerpts() -> Iterator[kaldi_front_ends.Analysed]:
        for utterance, found in map_utterances(data, analysed, hearing.rate):
            if isinstance(found, InputError):
                raise InputError(f"{utterance}: {found}")
            for name, suffix, excerpt, frames in found:
                start, end = SHIFT_SECONDS * (excerpt.places[[0, -1]] + [0, 2])
                seconds = excerpt.speech.sum() * SHIFT_SECONDS
                sources[name][utterance + suffix] = f"{utterance} {start:.3f} {end:.3f} {seconds:.3f}"
                yield (name, utterance + suffix), excerpt, frames

    with ExitStack() as stack:
        writers = {}
        for (name, node, table), folder in _tables(root, list(makers), nodes).items():
            path = folder / "parts" / f"{table}.{part}.scp"
            encode = COMPRESSED if node.front_end and node.front_end.compressed else ObjectWriter.array
            writers[name, node, table] = stack.enter_context(
                write_archive(path.with_suffix(".ark"), path, encode=encode)
            )
        for (name, key), _, features in kaldi_front_ends.added(swapped, excerpts(), root / "feats" / "parts" / part):
            for node in _nodes_for(name, list(features)):
                for table, values in features[node].by_table().items():
                    writers[name, node, table](key, values)
    # Every job for a part finds the same excerpts, so one with an encoder leaves the list to the job that has none.
    for name in () if any(node.front_end and node.front_end.pretrained for node in nodes) else makers:
        write_text(view_folder(root, name) / "feats" / "parts" / f"{SOURCES}.{part}", format_pairs(sources[name]))


def join_parts(
    data: DataDir, root: Path, parts: int, chains: Sequence[str], excerpts: Sequence[str], rate: int
) -> None:
    def joined(folder: Path, pattern: str) -> dict[str, str]:
        paths = (folder / "parts" / pattern.format(part + 1) for part in range(parts))
        return {key: value for path in paths for key, value in read_pairs(path).items()}

    for name in excerpts:
        sources = joined(folder := view_folder(root, name) / "feats", SOURCES + ".{}")
        if name == FULL:
            report_losses(dict.fromkeys(data.utt2spk.keys() - sources.keys(), "it has no speech"), len(data.utt2spk))
            if silent := set(data.classes()) - {data.utt2lang.get(key) for key in sources}:
                raise InputError(f"there is no usable speech of the class {some_of(sorted(silent))}: mend or remove it")
        update_text(folder / SOURCES, format_pairs(sources))
        update_text(folder / "sample_rate", f"{rate}\n")
    for (_, _, table), folder in _tables(root, excerpts, Tree(chains, rate).ends).items():
        write_text(folder / f"{table}.scp", format_pairs(joined(folder, table + ".{}.scp")))
