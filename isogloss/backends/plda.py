"""Two-covariance PLDA (Ioffe, 2006), in Kaldi's form and with its file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from isogloss.arrays import Array
from isogloss.errors import InputError
from isogloss.io.matrices import reading
from isogloss.io.objects import ObjectWriter
from isogloss.io.streams import open_output


def _diagonalised(within: Array, between: Array) -> tuple[Array, Array]:
    """Rows under which the first is the identity and the second is diagonal, and that diagonal, largest first."""
    whitening = np.linalg.inv(np.linalg.cholesky(within))
    values, axes = np.linalg.eigh(whitening @ between @ whitening.T)
    return axes[:, ::-1].T @ whitening, values[::-1].clip(0)


@dataclass(frozen=True)
class Plda:
    mean: Array
    transform: Array  # after which each class has unit variance
    psi: Array  # and their means have these variances

    @classmethod
    def fit(cls, vectors: Array, classes: Array, iterations: int = 10) -> Self:
        """By EM from unit covariances. Every class counts alike, and they are numbered from 0."""
        counts, means = np.bincount(classes)[:, None], np.zeros((classes.max() + 1, vectors.shape[1]))
        if len(counts) < 2 or len(counts) == len(vectors):
            raise InputError("PLDA needs two classes or more, and a class with several vectors")
        np.add.at(means, classes, vectors / counts[classes])
        residuals, centre = vectors - means[classes], means.mean(axis=0)
        scatter, within, between = residuals.T @ residuals, np.eye(len(centre)), np.eye(len(centre))
        for _ in range(iterations):
            transform, psi = _diagonalised(within, between)
            seen, back = (means - centre) @ transform.T, np.linalg.inv(transform)
            doubts = psi / (counts * psi + 1)  # the variances of each class's true mean, given its vectors
            likeliest = counts * doubts * seen
            errors = seen - likeliest
            between = back @ (likeliest.T @ likeliest + np.diag(doubts.sum(axis=0))) @ back.T / len(counts)
            of_means = (counts * errors).T @ errors + np.diag((counts * doubts).sum(axis=0))
            within = (scatter + back @ of_means @ back.T) / len(vectors)
        return cls(centre, *_diagonalised(within, between))

    def projected(self, vectors: Array, counts: Array | float = 1, normalise: bool = True) -> Array:
        """Each is a mean of `counts` vectors. With `normalise`, it gets the length that the model expects of that."""
        if vectors.shape[1] != len(self.mean):
            raise InputError(f"a PLDA model of {len(self.mean)} dimensions does not fit vectors of {vectors.shape[1]}")
        found = (vectors - self.mean) @ self.transform.T
        lengths = np.sqrt(np.mean(found**2 / (self.psi + 1 / counts), axis=1, keepdims=True))
        return found / lengths.clip(1e-30) if normalise else found

    def log_ratios(self, enrolled: Array, counts: Array | float, tests: Array) -> Array:
        """That projected test vectors are of the enrolled classes, and not of others. The arrays are broadcast."""
        doubts = self.psi / (counts * self.psi + 1)
        same = (tests - counts * doubts * enrolled) ** 2 / (1 + doubts) + np.log1p(doubts)
        return (tests**2 / (1 + self.psi) + np.log1p(self.psi) - same).sum(axis=-1) / 2

    def write(self, name: str | Path, binary: bool = True) -> None:
        with open_output(str(name)) as stream:
            writer = ObjectWriter(stream, binary)
            writer.token("<Plda>")
            for part in (self.mean, self.transform, self.psi):
                writer.array(part.astype(np.float64))
            writer.token("</Plda>")

    @classmethod
    def read(cls, name: str | Path) -> Self:
        with reading(name, "a PLDA model") as reader:
            reader.expect("<Plda>")
            mean, transform, psi = (reader.array().astype(np.float64) for _ in range(3))
            reader.expect("</Plda>")
            if mean.shape != psi.shape or transform.shape != 2 * mean.shape:
                raise InputError("its parts differ in size")
            return cls(mean, transform, psi)
