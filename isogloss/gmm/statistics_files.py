"""Statistics on disk, in parts: archives with a matrix an utterance, and in it a Gaussian's count and offsets a row."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np

from isogloss.arrays import Array, blocks
from isogloss.errors import InputError
from isogloss.gmm.diagonal import DiagonalGmm
from isogloss.gmm.statistics import UTTERANCES_PER_BLOCK, Batches, Statistics, in_batches
from isogloss.io.files import scratch_folder
from isogloss.io.tables import read_table, write_archive

MOST_HELD = 1200  # utterances whose statistics a job keeps in memory: 300 MB at 1,024 Gaussians of 62 values


def write_statistics(path: Path, batches: Iterable[tuple[list[str], Statistics]]) -> int:
    """Returns the number of utterances."""
    written = 0
    with write_archive(path) as write:
        for keys, batch in batches:
            for key, counts, offsets in zip(keys, batch.counts, batch.offsets, strict=True):
                write(key, np.column_stack([counts, offsets]))
            written += len(keys)
    return written


@dataclass(frozen=True)
class StoredStatistics:
    ubm: DiagonalGmm
    paths: Sequence[Path]
    utterances: int

    def __len__(self) -> int:
        return self.utterances

    def batches(self) -> Iterator[Statistics]:
        matrices = (matrix for path in self.paths for _, matrix in read_table(f"ark:{path}"))
        for block in blocks(len(self), UTTERANCES_PER_BLOCK):
            counts = np.empty((block.stop - block.start, self.ubm.size), np.float32)
            offsets = np.empty((*counts.shape, self.ubm.dim), np.float32)
            for row in range(len(counts)):
                matrix = next(matrices, None)
                if matrix is None or matrix.shape != (self.ubm.size, 1 + self.ubm.dim):
                    raise InputError(f"the statistics in {self.paths[0].parent} are not this UBM's: run with --stage 3")
                counts[row], offsets[row] = matrix[:, 0], matrix[:, 1:]
            yield Statistics(self.ubm, counts, offsets)


@contextmanager
def collected(ubm: DiagonalGmm, utterances: Iterator[tuple[str, Array]], folder: Path) -> Iterator[Batches]:
    """The statistics of any corpus: in memory if it is small, and otherwise in a temporary file in `folder`."""
    held = Statistics.collect(ubm, (frames for _, frames in islice(utterances, MOST_HELD)))
    if len(held) < MOST_HELD:
        yield held
        return
    with scratch_folder(folder) as scratch:
        path, keys = scratch / "statistics.ark", list(map(str, range(MOST_HELD)))
        yield StoredStatistics(ubm, [path], write_statistics(path, chain([(keys, held)], in_batches(ubm, utterances))))
