"""Stage 4: fitting projections, classifiers and frame scorers, and scoring held-out utterances with them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np

from isogloss.arrays import Array
from isogloss.io.tables import write_vectors
from isogloss.io.text_tables import read_pairs
from isogloss.io.tracing import is_there
from isogloss.links.base import Role, Training
from isogloss.links.chain import Node, apply_family, families, fit_family
from isogloss.links.projections import Pca
from isogloss.links.walk import walk
from isogloss.parallel import progress
from isogloss.stages.frame_source import FrameSource
from isogloss.stages.kaldi.back_ends import KaldiBackEnds
from isogloss.stages.kaldi.binaries import fills_in, workspace
from isogloss.stages.utterances import LEAVE_ONE_OUT, Utterances
from isogloss.stages.vectors import MOST_BYTES_HELD, Vectors, gathered


def _passed_on(node: Node, training: Training, outputs: Array) -> Training:
    """What the link's children learn from. Once the vectors are narrow enough, they get them all in memory."""
    unlabelled = None if training.unlabelled is None else node.link.apply(training.unlabelled)
    everything = training.everything and training.everything.mapped(node.link.apply)
    if everything and 4 * len(everything.labels) * outputs.shape[1] <= MOST_BYTES_HELD:
        training, outputs, everything = (
            replace(training, labels=everything.labels, corpora=everything.corpora),
            np.vstack(list(everything.read())),
            None,
        )
    return replace(training, inputs=outputs, unlabelled=unlabelled, everything=everything)


def _fit_below(parent: Node, training: Training, kaldi: KaldiBackEnds | None) -> None:
    """Fits every link below `parent`, and each shared prefix once.

    Depth first and without recursion, so that a link's vectors are freed once its last child has read them.
    """
    waiting = [(family, training) for family in reversed(families(parent.children))]
    while waiting:
        family, training = waiting.pop()
        link, is_last = family[0].link, not any(node.children for node in family)
        training = link.adjusted(training)
        if kaldi and kaldi.has(link, training):  # such a link has no family but itself
            kaldi.fit(link, training)
            outputs = [kaldi.apply(link, training.inputs)]
        else:
            fit_family(family, training if link.transductive else replace(training, unlabelled=None))
            outputs = [] if is_last else apply_family(family, training.inputs)
        for node, output in zip(family, outputs, strict=False):
            passed = _passed_on(node, training, output)
            waiting += [(each, passed) for each in reversed(families(node.children))]


@contextmanager
def _back_ends(folder: Path, kaldi: bool) -> Iterator[KaldiBackEnds | None]:
    with workspace(folder) if kaldi else nullcontext() as space:
        yield KaldiBackEnds(space) if space else None


def _ignores_axes(parent: Node) -> bool:
    """Whether all that follows gives the same scores when its vectors are rotated. PCA chooses axes of its own."""
    return all(
        isinstance(node.link, Pca) or (node.link.ignores_axes and _ignores_axes(node)) for node in parent.children
    )


def _corpora(sets: Sequence[Utterances]) -> Array | None:
    tables = [(each.table("spk2corpus"), each) for each in sets]
    names = [table[speaker] for table, each in tables if table for speaker in each.column("utt2spk")]
    return np.unique(names, return_inverse=True)[1] if names else None


class Scoring:
    """Back ends that learn from one data directory, and score others."""

    def __init__(
        self, train: Utterances, tests: Sequence[Utterances], vectors: Vectors, known: Training, kaldi: bool
    ) -> None:
        self._train, self._vectors, self._models, self._kaldi = train, vectors, vectors.models, kaldi
        self._classes = train.classes()
        self._known = replace(known, classes=len(self._classes))
        self._left_out = [test for test in tests if is_there(test.path / LEAVE_ONE_OUT)]
        self._tests = [test for test in tests if test not in self._left_out]

    def _labels(self, data: Utterances) -> Array:
        return np.searchsorted(self._classes, data.column("utt2lang"))

    def _write(self, test: Utterances, outputs: Iterable[tuple[Node, Array]]) -> None:
        parts = defaultdict(list)
        for node, output in outputs:
            parts[node].append(output)
        for node, own in parts.items():
            place = self._models.novelty if node.link.role == Role.UBM else self._models.scores
            write_vectors(place(node, test.tag), test.keys, np.vstack(own))

    def _walked(self, embedding: Node, test: Utterances) -> Iterator[tuple[Node, Array]]:
        for block, novelty in self._vectors.blocks(embedding, test):
            yield from walk(embedding.children, block)
            if novelty is not None:
                yield embedding.ancestor(Role.UBM), novelty

    def _on_vectors(self, embedding: Node) -> None:
        train, folder = self._train.for_training(embedding), self._models.folder(embedding)
        known = replace(self._known, labels=self._labels(train), corpora=_corpora([train]))
        if self._tests and any(node.link.transductive for node in embedding.descendants()):
            known = replace(known, unlabelled=self._vectors.whole(embedding, self._tests[0]))
        parts = (block for block, _ in self._vectors.blocks(embedding, train))
        with _back_ends(folder, self._kaldi) as kaldi, ExitStack() as stack:
            _fit_below(embedding, stack.enter_context(gathered(parts, known, folder)), kaldi)
        for node in embedding.descendants():
            node.link.save(self._models.folder(node))
        for test in self._tests:
            self._write(test, self._walked(embedding, test))
        for test in self._left_out:
            self._write(test, self._leaving_each_speaker_out(embedding, test))

    def _leaving_each_speaker_out(self, embedding: Node, test: Utterances) -> Iterator[tuple[Node, Array]]:
        """Scores each test speaker with back ends that are fitted on every other speaker, of either directory."""
        from isogloss.backends.scatter import span_coordinates

        sets, count = (test, self._train), len(test.keys)
        corpora = _corpora(sets)
        vectors = np.vstack([self._vectors.whole(embedding, each) for each in sets])
        labels, groups = np.concatenate(list(map(self._labels, sets))), test.table("spk2group")
        speakers = np.array([groups.get(name, name) for each in sets for name in each.column("utt2spk")])
        if vectors.shape[1] > 4 * len(vectors) and _ignores_axes(embedding):  # a rotation, and far less to refit on
            vectors = span_coordinates(vectors)[0]
        scores: dict[Node, Array] = defaultdict(lambda: np.zeros((len(vectors), len(self._classes))))
        for speaker in np.unique(speakers[:count]):
            own = speakers == speaker
            training = replace(self._known, inputs=vectors[~own], labels=labels[~own], unlabelled=vectors[own])
            training = replace(training, corpora=None if corpora is None else corpora[~own])
            with _back_ends(self._models.folder(embedding), self._kaldi) as kaldi:
                _fit_below(embedding, training, kaldi)
            for node, output in walk(embedding.children, vectors[own]):
                scores[node][own] = output
        return ((node, own[:count]) for node, own in scores.items())

    def _genders(self, speakers: Sequence[str]) -> list[str]:
        """The corpus's own, or else those that stage 1 guessed."""
        genders = self._train.table("spk2gender") or read_pairs(self._train.feature_folders[0] / "spk2gender")
        return [genders.get(speaker, "") for speaker in speakers]

    def _on_frames(self, family: list[Node]) -> None:
        if self._kaldi:
            fills_in(family[0].link.kind)
        models, train = self._models, self._train.for_training(family[0])
        models.load(family[0].lineage[:-1])
        speakers, nodes = train.column("utt2spk"), [each for node in family for each in (node, *node.descendants())]
        genders = self._genders(speakers) if any(node.link.gendered for node in nodes) else []
        frames = FrameSource(train, models, family[0])
        training = replace(self._known, inputs=frames, labels=self._labels(train), speakers=speakers, genders=genders)
        for each in families(nodes):
            fit_family(each, training)
        for node in nodes:
            node.link.save(models.folder(node))
        for test in (test for test in self._tests if test.has_features_for(family[0])):
            found = FrameSource(test, models, family[0]).map(lambda frames: list(walk(family, [frames])))
            self._write(test, (output for outputs in found for output in outputs))

    def score(self, systems: Sequence[str]) -> None:
        tree = self._train.tree(systems)
        for embedding in progress(tree.with_role(Role.EMBEDDING), "embeddings"):
            self._on_vectors(embedding)
        for family in families(tree.first_frame_scorers()):
            self._on_frames(family)
