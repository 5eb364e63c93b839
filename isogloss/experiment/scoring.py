"""Stage 4 for one split: projections and classifiers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from isogloss.arrays import Array
from isogloss.evaluation.protocols import FULL
from isogloss.experiment.layout import SplitDir, read_list
from isogloss.kaldi.data_dir import DataDir
from isogloss.kaldi.tables import read_vectors, write_vectors
from isogloss.kaldi.text_tables import read_pairs
from isogloss.links.base import Role, Training
from isogloss.links.chain import Node
from isogloss.parallel import progress


def _fit_below(parent: Node, training: Training, tests: list[Array]) -> Iterator[tuple[Node, list[Array]]]:
    """Fits every link below `parent`, each shared prefix once, and gives each link's outputs for the test sets."""
    for node in parent.children:
        link = node.link
        # The first test set is the split's own view, where it has one.
        link.fit(replace(training, unlabelled=tests[0]) if link.transductive and tests else training)
        outputs = [link.apply(vectors) for vectors in tests]
        yield node, outputs
        if node.children:
            yield from _fit_below(node, replace(training, inputs=link.apply(training.inputs)), outputs)


def _numbered(labels: Sequence[str], classes: Sequence[str]) -> Array:
    return np.searchsorted(classes, labels)


def score_systems(
    split: SplitDir, systems: Sequence[str], test_views: Sequence[str], balanced: bool, seed: int
) -> None:
    classes, labels = split.layout.classes(), read_pairs(split.labels)
    truth = _numbered(list(labels.values()), classes)
    views = sorted(test_views, key=lambda view: view != split.view)
    test_keys = [read_list(split.test_list(view)) for view in views]
    for embedding in progress(split.layout.tree(systems).with_role(Role.EMBEDDING), "embeddings"):
        vectors = read_vectors(split.vectors(embedding, split.view), list(labels))
        tests = [
            read_vectors(split.vectors(embedding, view), keys) for view, keys in zip(views, test_keys, strict=True)
        ]
        for node, outputs in _fit_below(embedding, Training(vectors, seed, truth, len(classes), balanced), tests):
            node.link.save(split.model(node))
            if node.link.role == Role.CLASSIFIER:
                for view, keys, scores in zip(views, test_keys, outputs, strict=True):
                    write_vectors(split.scores(node, view), keys, scores)


def score_leaving_each_speaker_out(split: SplitDir, systems: Sequence[str], balanced: bool, seed: int) -> None:
    """Scores each of the split's test speakers with back ends fitted on every other speaker, of any fold."""
    from isogloss.backends.scatter import span_coordinates

    data, classes = DataDir.read(split.layout.data), split.layout.classes()
    test_keys = read_list(split.test_list(FULL))
    keys = test_keys + read_list(split.train_list)
    truth = _numbered([data.utt2lang[key] for key in keys], classes)
    speakers = np.array([data.utt2spk[key] for key in keys])
    for embedding in progress(split.layout.tree(systems).with_role(Role.EMBEDDING), "embeddings"):
        vectors = read_vectors(split.vectors(embedding, FULL), keys)
        if vectors.shape[1] > 4 * len(keys):  # a rotation, which no back end can see, and far less to refit on
            vectors = span_coordinates(vectors)[0]
        ends = [node for node in embedding.descendants() if node.link.role == Role.CLASSIFIER]
        scores = {node: np.zeros((len(keys), len(classes))) for node in ends}
        for speaker in np.unique(speakers[: len(test_keys)]):
            own = speakers == speaker
            training = Training(vectors[~own], seed, truth[~own], len(classes), balanced)
            for node, (outputs,) in _fit_below(embedding, training, [vectors[own]]):
                if node in scores:
                    scores[node][own] = outputs
        for node in ends:
            write_vectors(split.scores(node, FULL, per_speaker=True), test_keys, scores[node][: len(test_keys)])
