"""Stage 4 by Kaldi's programs: length normalisation and LDA."""

import numpy as np

from isogloss.arrays import Array
from isogloss.io.files import write_text
from isogloss.io.matrices import read_matrix, write_matrix
from isogloss.links.base import Link, Training
from isogloss.links.projections import Lda, LengthNormalisation
from isogloss.stages.kaldi.binaries import Workspace, fills_in

_WIDEST_FOR_LDA = 2000  # Kaldi's takes the cube of the dimension


class KaldiBackEnds:
    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._named: set[str] = set()

    def has(self, link: Link, training: Training) -> bool:
        if isinstance(link, LengthNormalisation) or (type(link) is Lda and training.inputs.shape[1] <= _WIDEST_FOR_LDA):
            return True
        if link.name not in self._named:
            self._named.add(link.name)
            fills_in(f"{link.name} on supervectors" if type(link) is Lda else link.name)
        return False

    def _table(self, vectors: Array) -> tuple[list[str], str]:
        keys = [f"row{number}" for number in range(len(vectors))]
        return keys, self._space.write("vectors.ark", zip(keys, vectors, strict=True))

    def fit(self, link: Link, training: Training) -> None:
        if isinstance(link, Lda):
            keys, vectors = self._table(training.inputs)
            labels = zip(keys, np.asarray(training.labels), strict=True)
            write_text(self._space.path / "utt2lang", "".join(f"{key} {label}\n" for key, label in labels))
            dim = f"--dim={link.wanted_dim(training)}"
            self._space.run("ivector-compute-lda", dim, vectors, "ark:utt2lang", "transform.mat")
            link.matrix = read_matrix(self._space.path / "transform.mat")

    def apply(self, link: Link, vectors: Array) -> Array:
        if not len(vectors):
            return link.apply(vectors)
        keys, table = self._table(vectors)
        if isinstance(link, Lda):
            write_matrix(self._space.path / "transform.mat", link.matrix)
            return np.array(list(self._space.output("ivector-transform", "transform.mat", table, keys=keys)))
        return np.array(list(self._space.output("ivector-normalize-length", "--scaleup=false", table, keys=keys)))
