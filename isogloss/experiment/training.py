"""Stages 2 and 3 for one split: frame transforms and UBMs, then embeddings."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from operator import attrgetter
from pathlib import Path

from isogloss.arrays import Array, blocks
from isogloss.errors import InputError
from isogloss.evaluation.protocols import FULL
from isogloss.experiment.frame_source import FrameSource
from isogloss.experiment.layout import Layout, SplitDir, read_list
from isogloss.files import write_text
from isogloss.kaldi.statistics_files import StoredStatistics, write_statistics
from isogloss.kaldi.tables import open_table, stack_vectors, write_archive
from isogloss.kaldi.text_tables import format_pairs
from isogloss.links.base import Role, Training
from isogloss.links.chain import Node, apply_families, families, fit_family
from isogloss.links.embeddings import Embedding, Ivector, Ubm
from isogloss.links.frame_transforms import VocalTractNormalisation
from isogloss.models.gmm import DiagonalGmm
from isogloss.models.statistics import UTTERANCES_PER_BLOCK, Batches, Statistics, in_batches
from isogloss.swap.binaries import fills_in, workspace
from isogloss.swap.models import KaldiIvectors, train_ubm

KEEP = ("all", "needed", "none")


def _voiced(split: SplitDir, view: str, node: Node, keys: Sequence[str]) -> Iterator[Array]:
    return FrameSource(split, view, node, keys).map(attrgetter("voiced"))


def train_frame_links(split: SplitDir, chains: Sequence[str], seed: int, kaldi: bool) -> None:
    """Fits the last link of each chain on the training speakers' frames."""
    keys = read_list(split.train_list)
    for family in families(split.layout.tree(chains).ends):
        before = family[0].parent
        assert before
        split.load(before.lineage)
        if kaldi and type(family[0].link) is Ubm:
            for node in family:
                assert isinstance(node.link, Ubm)
                with workspace(split.model(node)) as space:
                    frames = zip(keys, _voiced(split, split.view, before, keys), strict=True)
                    node.link.gmm = train_ubm(space, frames, node.link.gaussians, node.link.iterations, seed)
        else:
            if kaldi:
                fills_in(family[0].link.name)
            fit_family(family, Training(FrameSource(split, split.view, before, keys), seed))
        for node in family:
            node.link.save(split.model(node))


def choose_warps(split: SplitDir, chain: str, views: Sequence[str]) -> None:
    """For every piece, each from its own frames alone."""
    (node,) = split.layout.tree([chain]).ends
    if not node.parent or not isinstance(node.link, VocalTractNormalisation):
        raise InputError(f"{chain} should end in vtln")
    split.load([node])
    for view in views:
        keys = list(split.layout.seconds(view))
        choices = FrameSource(split, view, node.parent, keys).map(node.link.choose)
        write_text(split.warps(node, view), format_pairs(dict(zip(keys, choices, strict=True))))


def kept_embeddings(nodes: Sequence[Node], keep: str) -> list[Node]:
    """Those whose models are written. Extractors are by far an experiment's largest files."""
    if keep != "needed":
        return list(nodes) if keep == "all" else []
    kept = []
    for family in families(nodes):
        links = [node.link for node in family if isinstance(node.link, Embedding)]
        kept += [node for node in family if any(node.link is link for link in links[0].worth_keeping(links))]
    return kept


def _loaded_ubm(split: SplitDir, node: Node) -> DiagonalGmm:
    ubm = node.ancestor(Role.UBM)
    assert isinstance(ubm.link, Ubm)
    split.load(ubm.lineage)
    return ubm.link.gmm


def accumulate_statistics(split: SplitDir, chain: str, part: int, parts: int) -> None:
    """One part of the training pieces' statistics under a UBM. Parts count from 1."""
    (node,) = split.layout.tree([chain]).ends
    keys = read_list(split.train_list)
    own = keys[len(keys) * (part - 1) // parts : len(keys) * part // parts]
    frames = zip(own, _voiced(split, split.view, node, own), strict=True)
    write_statistics(split.statistics(node, part), in_batches(_loaded_ubm(split, node), frames))


def _write_vectors(path: Path, entries: Iterable[tuple[str, Array]]) -> None:
    with write_archive(path.with_suffix(".ark"), path, sort=True) as write:
        for key, vector in entries:
            write(key, vector)


def _sets(split: SplitDir, test_views: Sequence[str]) -> dict[str, list[list[str]]]:
    """For each view, the pieces to embed. The training pieces come first."""
    sets = {split.view: [read_list(split.train_list)]}
    for view in test_views:
        sets.setdefault(view, []).append(read_list(split.test_list(view)))
    return sets


def _pool(split: SplitDir, node: Node, test_views: Sequence[str]) -> None:
    split.load(node.lineage)
    for view, sets in _sets(split, test_views).items():
        keys = [key for each in sets for key in each]
        vectors = FrameSource(split, view, node, keys).map(lambda frames: node.link.apply([frames])[0])
        _write_vectors(split.vectors(node, view), zip(keys, vectors, strict=True))


def _by_kaldi(split: SplitDir, nodes: Sequence[Node], test_views: Sequence[str], keep: str) -> None:
    ubm, sets = _loaded_ubm(split, nodes[0]), _sets(split, test_views)
    parts = {
        f"{view}.{number}": (keys, _voiced(split, view, nodes[0], keys))
        for view in sets
        for number, keys in enumerate(sets[view])
        if keys
    }
    with workspace(split.model(nodes[0])) as space:
        kaldi = KaldiIvectors(space, ubm, parts)
        for node in nodes:
            assert isinstance(node.link, Ivector)
            kaldi.train(node.link)
            if keep != "none":
                kaldi.save(next(split.model_files([node])))
            for view in sets:
                own = [name for name in parts if name.rpartition(".")[0] == view]
                _write_vectors(split.vectors(node, view), (entry for name in own for entry in kaldi.extract(name)))


def train_embeddings(
    split: SplitDir, chains: Sequence[str], test_views: Sequence[str], keep: str, seed: int, parts: int, kaldi: bool
) -> None:
    """Fits embeddings that share a UBM, from one pass of statistics, and writes every piece's vectors.

    With `parts`, earlier jobs have stored the training statistics, and they are read a block at a time.
    """
    nodes = split.layout.tree(chains).ends
    first, swapped = nodes[0], [node for node in nodes if kaldi and isinstance(node.link, Ivector)]
    nodes = [node for node in nodes if node not in swapped]
    for node in nodes if kaldi else ():
        fills_in(node.link.name)
    if swapped:
        _by_kaldi(split, swapped, test_views, keep)
    if not first.has(Role.UBM):
        return _pool(split, first, test_views)
    gmm, sets = _loaded_ubm(split, first), _sets(split, test_views)
    sources: dict[str, list[Iterable[tuple[list[str], Statistics]]]] = {
        view: [in_batches(gmm, zip(keys, _voiced(split, view, first, keys), strict=True)) for keys in sets[view]]
        for view in sets
    }
    if any(node.link.files for node in nodes):
        keys = sets[split.view][0]
        statistics: Batches = (
            StoredStatistics(gmm, [split.statistics(first, part + 1) for part in range(parts)], len(keys))
            if parts
            else Statistics.collect(gmm, _voiced(split, split.view, first, keys))
        )
        for family in families(nodes):
            fit_family(family, Training(statistics, seed))
        for node in kept_embeddings(nodes, keep):
            node.link.save(split.model(node))
        named = [keys[rows] for rows in blocks(len(keys), UTTERANCES_PER_BLOCK)]
        sources[split.view][0] = zip(named, statistics.batches(), strict=True)

    for view in sets:
        with ExitStack() as stack:
            write_novelty = stack.enter_context(write_archive(split.novelty(first, view)))
            paths = {node: split.vectors(node, view) for node in nodes}
            writers = {
                node: stack.enter_context(write_archive(path.with_suffix(".ark"), path, sort=True))
                for node, path in paths.items()
            }
            for keys, batch in (batch for source in sources[view] for batch in source):
                for key, novelty in zip(keys, batch.novelty()[:, None], strict=True):
                    write_novelty(key, novelty)
                for node, vectors in apply_families(families(nodes), batch).items():
                    for key, vector in zip(keys, vectors, strict=True):
                        writers[node](key, vector)


def import_vectors(layout: Layout, source: Path) -> None:
    """Checks that the user's table has a vector for every utterance, and copies those."""
    keys, table = list(layout.seconds(FULL)), open_table(f"{'ark' if source.suffix == '.ark' else 'scp'}:{source}")
    if not any(key in table for key in keys):
        raise InputError(
            f"{source} has none of the utterances of {layout.data / 'utt2spk'}, such as {keys[0]}: use those names"
        )
    _write_vectors(layout.own_vectors, zip(keys, stack_vectors(table, keys, source), strict=True))
