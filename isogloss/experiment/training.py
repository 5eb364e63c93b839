"""Stages 2 and 3 for one split: frame transforms and UBMs, then embeddings."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from isogloss.arrays import blocks
from isogloss.experiment.features import FrameSource
from isogloss.experiment.layout import SplitDir, read_list
from isogloss.kaldi.tables import write_archive
from isogloss.links.base import Role, Training
from isogloss.links.chain import Node, apply_family, families, fit_family
from isogloss.links.embeddings import Embedding, Ubm
from isogloss.models.statistics import UTTERANCES_PER_BLOCK, Statistics, in_batches

KEEP = ("all", "needed", "none")


def _frames(split: SplitDir, view: str, node: Node, keys: Sequence[str]) -> FrameSource:
    """The frames that enter `node`."""
    assert node.parent
    return FrameSource(split.layout, view, node.parent, keys)


def train_frame_links(split: SplitDir, chains: Sequence[str], seed: int) -> None:
    """Fits the last link of each chain on the training speakers' frames."""
    for family in families(split.layout.tree(chains).ends):
        split.load(family[0].lineage[:-1])
        fit_family(family, Training(_frames(split, split.view, family[0], read_list(split.train_list)), seed))
        for node in family:
            node.link.save(split.model(node))


def kept_embeddings(nodes: Sequence[Node], keep: str) -> list[Node]:
    """Those whose models are written. Extractors are by far an experiment's largest files."""
    if keep != "needed":
        return list(nodes) if keep == "all" else []
    kept = []
    for family in families(nodes):
        links = [node.link for node in family if isinstance(node.link, Embedding)]
        kept += [node for node in family if any(node.link is link for link in links[0].worth_keeping(links))]
    return kept


def train_embeddings(split: SplitDir, chains: Sequence[str], test_views: Sequence[str], keep: str, seed: int) -> None:
    """Fits embeddings that share a UBM, from one pass of statistics, and writes every piece's vectors."""
    nodes = split.layout.tree(chains).ends
    ubm = nodes[0].ancestor(Role.UBM)
    assert isinstance(ubm.link, Ubm)
    split.load(ubm.lineage)
    gmm, train_keys = ubm.link.gmm, read_list(split.train_list)

    def batches(view: str, keys: Sequence[str]) -> Iterator[tuple[list[str], Statistics]]:
        return in_batches(gmm, zip(keys, (frames.voiced for frames in _frames(split, view, ubm, keys)), strict=True))

    if any(node.link.files for node in nodes):
        statistics = ubm.link.apply(_frames(split, split.view, ubm, train_keys))
        for family in families(nodes):
            fit_family(family, Training(statistics, seed))
        for node in kept_embeddings(nodes, keep):
            node.link.save(split.model(node))
        trained: Iterator = (
            (train_keys[rows], statistics[rows]) for rows in blocks(len(train_keys), UTTERANCES_PER_BLOCK)
        )
    else:
        trained = batches(split.view, train_keys)

    for view in sorted({split.view, *test_views}):
        sources = [trained] if view == split.view else []
        if view in test_views:
            sources.append(batches(view, read_list(split.test_list(view))))
        with ExitStack() as stack:
            write_novelty = stack.enter_context(write_archive(split.novelty(ubm, view)))
            paths = {node: split.vectors(node, view) for node in nodes}
            writers = {
                node: stack.enter_context(write_archive(path.with_suffix(".ark"), path, sort=True))
                for node, path in paths.items()
            }
            for keys, batch in (batch for source in sources for batch in source):
                for key, novelty in zip(keys, batch.novelty()[:, None], strict=True):
                    write_novelty(key, novelty)
                for family in families(nodes):
                    for node, vectors in zip(family, apply_family(family, batch), strict=True):
                        for key, vector in zip(keys, vectors, strict=True):
                            writers[node](key, vector)
