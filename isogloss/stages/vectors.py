"""An embedding's vectors, a block at a time. Wide ones are computed as they are needed, and never stored."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from isogloss.arrays import Array, blocks
from isogloss.backends.large import Batches
from isogloss.errors import InputError
from isogloss.gmm.statistics import UTTERANCES_PER_BLOCK, in_batches
from isogloss.io.files import scratch_folder
from isogloss.io.tables import open_vectors, stack_vectors
from isogloss.links.base import Role, Training
from isogloss.links.chain import Node
from isogloss.stages.training import loaded_ubm, speech_of
from isogloss.stages.utterances import Models, Utterances

MOST_BYTES_HELD = 1_250_000_000  # a link may need two more copies


@dataclass(frozen=True)
class Vectors:
    models: Models
    stored_supervectors: bool = False
    own_table: str = ""  # the user's, for the systems that start with `vectors`

    def is_computed(self, embedding: Node) -> bool:
        return embedding.link.is_wide and not self.stored_supervectors

    def blocks(self, embedding: Node, data: Utterances) -> Iterator[tuple[Array, Array | None]]:
        """With the UBM's novelty, if that is computed here too."""
        if self.is_computed(embedding):
            ubm = loaded_ubm(self.models, embedding)
            batches = in_batches(ubm.gmm, speech_of(data, self.models, embedding), ubm.summed)
            yield from ((embedding.link.apply(batch), batch.novelty()[:, None]) for _, batch in batches)
            return
        path = self.models.vectors(embedding, data.tag) if embedding.parent else Path(self.own_table)
        table = open_vectors(path)
        if not any(key in table for key in data.keys):
            raise InputError(
                f"{path} has none of the utterances of {data.path}, such as {data.keys[0]}: use those names"
            )
        for rows in blocks(len(data.keys), 10 * UTTERANCES_PER_BLOCK):
            yield stack_vectors(table, data.keys[rows], path), None

    def whole(self, node: Node, data: Utterances) -> Array:
        return np.vstack([block for block, _ in self.blocks(node.ancestor(Role.EMBEDDING), data)])


def _sample(labels: Array, most: int) -> Array:
    """Evenly spaced within each class, in the classes' own proportions, and with no class left too small."""
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    counts = [min(len(own), max(10, most * len(own) // len(labels))) for own in members]
    return np.sort(np.concatenate([own[np.arange(n) * len(own) // n] for own, n in zip(members, counts, strict=True)]))


@contextmanager
def gathered(parts: Iterator[Array], known: Training, folder: Path) -> Iterator[Training]:
    """The training vectors in memory. If they are too many, it holds a sample, and all are in a scratch file."""
    first, labels = next(parts), np.asarray(known.labels)
    chosen = _sample(labels, MOST_BYTES_HELD // (4 * first.shape[1]))
    held, start = np.empty((len(chosen), first.shape[1]), np.float32), 0
    with scratch_folder(folder) as scratch, (scratch / "vectors").open("w+b") as file:
        for part in chain([first], parts):
            rows = slice(*np.searchsorted(chosen, [start, start + len(part)]))
            held[rows], start = part[chosen[rows] - start], start + len(part)
            if len(chosen) < len(labels):
                file.write(np.ascontiguousarray(part, np.float32).data)
        file.flush()

        def read(width: int = first.shape[1]) -> Iterator[Array]:
            for rows in blocks(len(labels), UTTERANCES_PER_BLOCK):
                count, offset = (rows.stop - rows.start) * width, 4 * rows.start * width
                yield np.fromfile(scratch / "vectors", np.float32, count, offset=offset).reshape(-1, width)

        waiting = [
            replace(
                known,
                inputs=held,
                labels=labels[chosen],
                corpora=None if known.corpora is None else known.corpora[chosen],
                everything=Batches(read, labels, known.corpora) if len(chosen) < len(labels) else None,
            )
        ]
        del held  # so that it is freed once the first links have read it
        yield waiting.pop()
