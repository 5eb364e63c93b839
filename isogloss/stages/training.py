"""Stages 2 and 3: frame transforms and UBMs, then the embeddings that are stored."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from operator import attrgetter
from pathlib import Path

from isogloss.arrays import Array, blocks
from isogloss.errors import InputError
from isogloss.gmm.statistics import UTTERANCES_PER_BLOCK, Statistics, in_batches
from isogloss.gmm.statistics_files import collected
from isogloss.io.files import write_text
from isogloss.io.tables import write_archive
from isogloss.io.text_tables import format_pairs
from isogloss.links.base import Role, Training
from isogloss.links.chain import Node, apply_families, families, fit_family
from isogloss.links.embeddings import Embedding, Ivector, Ubm
from isogloss.links.frame_transforms import VocalTractNormalisation
from isogloss.stages.frame_source import FrameSource
from isogloss.stages.kaldi.binaries import fills_in, workspace
from isogloss.stages.kaldi.models import KaldiIvectors, train_ubm
from isogloss.stages.utterances import Models, Utterances, by_tag

KEEP = ("all", "needed", "none")


def speech_of(utterances: Utterances, models: Models, node: Node) -> Iterator[tuple[str, Array]]:
    """Each utterance's speech frames, after the frame transforms in the node's chain."""
    yield from zip(utterances.keys, FrameSource(utterances, models, node).map(attrgetter("speech_values")), strict=True)


def train_frame_links(data: Utterances, models: Models, chains: Sequence[str], seed: int, kaldi: bool) -> None:
    """Fits the last link of each chain."""
    for family in families(data.tree(chains).ends):
        if not (before := family[0].parent) or family[0].link.role > Role.UBM:
            raise InputError(f"{family[0].name} should end in a frame transform or a UBM")
        models.load(before.lineage)
        own = data.for_training(before)
        if kaldi and type(family[0].link) is Ubm:
            for node in family:
                assert isinstance(node.link, Ubm)
                with workspace(models.folder(node)) as space:
                    frames = speech_of(own, models, before)
                    node.link.gmm = train_ubm(space, frames, node.link.gaussians, node.link.iterations, seed)
        else:
            if kaldi:
                fills_in(family[0].link.name)
            fit_family(family, Training(FrameSource(own, models, before), seed))
        for node in family:
            node.link.save(models.folder(node))


def choose_warps(sets: Sequence[Utterances], models: Models, chain: str) -> None:
    """For every utterance, each from its own frames alone."""
    (node,) = sets[0].tree([chain]).ends
    if not node.parent or not isinstance(node.link, VocalTractNormalisation):
        raise InputError(f"{chain} should end in vtln")
    models.load([node])
    for tag, own in by_tag(each.for_training(node) for each in sets).items():
        choices: dict[str, int] = {}
        for each in own:
            choices.update(zip(each.keys, FrameSource(each, models, node.parent).map(node.link.choose), strict=True))
        write_text(models.warps(node, tag), format_pairs(choices))


def _kept(nodes: Sequence[Node], keep: str) -> list[Node]:
    """The embeddings whose models are written. Extractors are by far an experiment's largest files."""
    if keep != "needed":
        return list(nodes) if keep == "all" else []
    kept = []
    for family in families(nodes):
        links = [node.link for node in family if isinstance(node.link, Embedding)]
        kept += [node for node in family if any(node.link is link for link in links[0].worth_keeping(links))]
    return kept


def loaded_ubm(models: Models, node: Node) -> Ubm:
    ubm = node.ancestor(Role.UBM)
    assert isinstance(ubm.link, Ubm)
    models.load(ubm.lineage)
    return ubm.link


def _write_vectors(path: Path, entries: Iterable[tuple[str, Array]]) -> None:
    with write_archive(path.with_suffix(".ark"), path, sort=True) as write:
        for key, vector in entries:
            write(key, vector)


def _pool(sets: Sequence[Utterances], models: Models, node: Node) -> None:
    def pooled(each: Utterances) -> Iterable[tuple[str, Array]]:
        vectors = FrameSource(each, models, node).map(lambda frames: node.link.apply([frames])[0])
        return zip(each.keys, vectors, strict=True)

    models.load(node.lineage)
    for tag, own in by_tag(sets).items():
        _write_vectors(models.vectors(node, tag), (entry for each in own for entry in pooled(each)))


def _by_kaldi(sets: Sequence[Utterances], models: Models, nodes: Sequence[Node], keep: str) -> None:
    ubm = loaded_ubm(models, nodes[0]).gmm
    parts = {str(place): (each.keys, speech_of(each, models, nodes[0])) for place, each in enumerate(sets)}
    with workspace(models.folder(nodes[0])) as space:
        kaldi = KaldiIvectors(space, ubm, parts)
        for node in nodes:
            assert isinstance(node.link, Ivector)
            kaldi.train(node.link)
            if keep != "none":
                kaldi.save(next(models.files([node])))
            for tag, own in by_tag(sets).items():
                entries = (entry for each in own for entry in kaldi.extract(str(sets.index(each))))
                _write_vectors(models.vectors(node, tag), entries)


def _write_embeddings(
    models: Models, ubm: Node, nodes: Sequence[Node], tag: str, batches: Iterable[tuple[list[str], Statistics]]
) -> None:
    with ExitStack() as stack:
        write_novelty = stack.enter_context(write_archive(models.novelty(ubm, tag)))
        paths = {node: models.vectors(node, tag) for node in nodes}
        writers = {
            node: stack.enter_context(write_archive(path.with_suffix(".ark"), path, sort=True))
            for node, path in paths.items()
        }
        for keys, batch in batches:
            for key, novelty in zip(keys, batch.novelty()[:, None], strict=True):
                write_novelty(key, novelty)
            for node, vectors in apply_families(families(nodes), batch).items():
                for key, vector in zip(keys, vectors, strict=True):
                    writers[node](key, vector)


def train_embeddings(
    sets: Sequence[Utterances], models: Models, chains: Sequence[str], keep: str, seed: int, kaldi: bool
) -> None:
    """Fits embeddings that share a UBM on the first set, in one pass, and writes every set's vectors."""
    nodes = sets[0].tree(chains).ends
    first, swapped = nodes[0], [node for node in nodes if kaldi and isinstance(node.link, Ivector)]
    sets, nodes = [sets[0].for_training(first), *sets[1:]], [node for node in nodes if node not in swapped]
    for node in nodes if kaldi else ():
        fills_in(node.link.name)
    if swapped:
        _by_kaldi(sets, models, swapped, keep)
    if not first.has(Role.UBM):
        return _pool(sets, models, first)
    ubm = loaded_ubm(models, first)
    batches: dict[Utterances, Iterable[tuple[list[str], Statistics]]] = {
        each: in_batches(ubm.gmm, speech_of(each, models, first), ubm.summed) for each in sets
    }
    with ExitStack() as stack:
        if any(node.link.files for node in nodes):
            folder = models.folder(first.ancestor(Role.UBM))
            statistics = stack.enter_context(collected(ubm.gmm, speech_of(sets[0], models, first), folder))
            for family in families(nodes):
                fit_family(family, Training(statistics, seed))
            for node in _kept(nodes, keep):
                node.link.save(models.folder(node))
            keys = [sets[0].keys[rows] for rows in blocks(len(statistics), UTTERANCES_PER_BLOCK)]
            batches[sets[0]] = zip(keys, statistics.batches(), strict=True)
        for tag, own in by_tag(sets).items():
            _write_embeddings(models, first, nodes, tag, (batch for each in own for batch in batches[each]))
