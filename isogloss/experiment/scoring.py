"""Stage 4 for one split: projections and classifiers, and the systems that score frames."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from isogloss.arrays import Array
from isogloss.evaluation.protocols import FULL
from isogloss.experiment.frame_source import FrameSource
from isogloss.experiment.layout import SplitDir, read_list
from isogloss.kaldi.data_dir import DataDir
from isogloss.kaldi.tables import read_vectors, write_vectors
from isogloss.kaldi.text_tables import read_pairs
from isogloss.links.base import Role, Training
from isogloss.links.chain import Node, apply_family, families, fit_family
from isogloss.links.projections import Pca
from isogloss.parallel import progress
from isogloss.swap.back_ends import KaldiBackEnds
from isogloss.swap.binaries import fills_in, workspace


def _fit_below(
    parent: Node, training: Training, tests: list[Array], kaldi: KaldiBackEnds | None
) -> Iterator[tuple[Node, list[Array]]]:
    """Fits every link below `parent`, each shared prefix once, and gives each link's outputs for the test sets.

    Depth first and without recursion, so that a link's vectors are freed once its last child has read them.
    """
    waiting = [(family, training, tests) for family in reversed(families(parent.children))]
    while waiting:
        family, training, tests = waiting.pop()
        link = family[0].link
        sets = [*tests, training.inputs] if any(node.children for node in family) else tests
        if kaldi and kaldi.has(link, training):  # such a link has no family but itself
            kaldi.fit(link, training)
            outputs = [[kaldi.apply(link, vectors)] for vectors in sets]
        else:
            # The first test set is the split's own view, where it has one.
            fit_family(family, replace(training, unlabelled=tests[0]) if link.transductive and tests else training)
            outputs = [apply_family(family, vectors) for vectors in sets]
        for place, node in enumerate(family):
            own = [each[place] for each in outputs]
            yield node, own[: len(tests)]
            waiting += [
                (each, replace(training, inputs=own[-1]), own[:-1]) for each in reversed(families(node.children))
            ]


@contextmanager
def _back_ends(folder: Path, kaldi: bool) -> Iterator[KaldiBackEnds | None]:
    with workspace(folder) if kaldi else nullcontext() as space:
        yield KaldiBackEnds(space) if space else None


def _numbered(labels: Sequence[str], classes: Sequence[str]) -> Array:
    return np.searchsorted(classes, labels)


def _genders(split: SplitDir, speakers: Sequence[str]) -> list[str]:
    given = split.layout.data / "spk2gender"
    genders = read_pairs(given if given.exists() else split.layout.guessed_genders)
    return [genders.get(speaker, "") for speaker in speakers]


def score_systems(
    split: SplitDir, systems: Sequence[str], test_views: Sequence[str], balanced: bool, seed: int, kaldi: bool
) -> None:
    classes, labels, tree = split.layout.classes(), read_pairs(split.labels), split.layout.tree(systems)
    known = Training(None, seed, _numbered(list(labels.values()), classes), len(classes), balanced)
    test_keys = {view: read_list(split.test_list(view)) for view in sorted(test_views, key=split.view.__ne__)}

    def record(node: Node, outputs: Sequence[Array]) -> None:
        node.link.save(split.model(node))
        if node.link.role >= Role.CLASSIFIER:
            for (view, keys), scores in zip(test_keys.items(), outputs, strict=True):
                write_vectors(split.scores(node, view), keys, scores)

    for embedding in progress(tree.with_role(Role.EMBEDDING), "embeddings"):
        with _back_ends(split.model(embedding), kaldi) as swapped:
            for node, outputs in _fit_below(
                embedding,
                replace(known, inputs=read_vectors(split.vectors(embedding, split.view), list(labels))),
                [read_vectors(split.vectors(embedding, view), keys) for view, keys in test_keys.items()],
                swapped,
            ):
                record(node, outputs)

    for family in families(tree.with_role(Role.FRAME_SCORER)):
        if kaldi:
            fills_in(family[0].link.kind)
        split.load(family[0].lineage[:-1])
        speakers = list(read_pairs(split.speakers).values())
        frames = FrameSource(split, split.view, family[0], list(labels))
        genders = _genders(split, speakers) if any(node.link.gendered for node in family) else []
        fit_family(family, replace(known, inputs=frames, speakers=speakers, genders=genders))
        scores = [
            np.array(list(FrameSource(split, view, family[0], keys).map(partial(apply_family, family))))
            for view, keys in test_keys.items()
        ]
        for place, node in enumerate(family):
            record(node, [each.reshape(-1, len(family), len(classes))[:, place] for each in scores])


def _ignores_axes(parent: Node) -> bool:
    """Whether all that follows gives the same scores when its vectors are rotated. PCA chooses axes of its own."""
    return all(
        isinstance(node.link, Pca) or (node.link.ignores_axes and _ignores_axes(node)) for node in parent.children
    )


def score_leaving_each_speaker_out(
    split: SplitDir, systems: Sequence[str], balanced: bool, seed: int, kaldi: bool
) -> None:
    """Scores each of the split's test speakers with back ends fitted on every other speaker, of any fold."""
    from isogloss.backends.scatter import span_coordinates

    data, classes = DataDir.read(split.layout.data), split.layout.classes()
    test_keys = read_list(split.test_list(FULL))
    keys = test_keys + read_list(split.train_list)
    truth = _numbered([data.utt2lang[key] for key in keys], classes)
    speakers = np.array(list(map(data.group, keys)))
    for embedding in progress(split.layout.tree(systems).with_role(Role.EMBEDDING), "embeddings"):
        vectors = read_vectors(split.vectors(embedding, FULL), keys)
        if vectors.shape[1] > 4 * len(keys) and _ignores_axes(embedding):  # a rotation, and far less to refit on
            vectors = span_coordinates(vectors)[0]
        ends = [node for node in embedding.descendants() if node.link.role == Role.CLASSIFIER]
        scores = {node: np.zeros((len(keys), len(classes))) for node in ends}
        for speaker in np.unique(speakers[: len(test_keys)]):
            own = speakers == speaker
            training = Training(vectors[~own], seed, truth[~own], len(classes), balanced)
            with _back_ends(split.model(ends[0]), kaldi) as swapped:
                for node, (outputs,) in _fit_below(embedding, training, [vectors[own]], swapped):
                    if node in scores:
                        scores[node][own] = outputs
        for node in ends:
            write_vectors(split.scores(node, FULL, per_speaker=True), test_keys, scores[node][: len(test_keys)])
