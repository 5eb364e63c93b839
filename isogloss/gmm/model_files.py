"""`final.dubm` and `final.ie`, in Kaldi's own layouts."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from isogloss.arrays import Array
from isogloss.errors import InputError
from isogloss.gmm.diagonal import DiagonalGmm
from isogloss.gmm.ivector import IvectorExtractor
from isogloss.io.matrices import reading
from isogloss.io.objects import ObjectWriter
from isogloss.io.streams import open_output

# Kaldi's extractor has no mean term. The mean becomes column 0, with a prior so far from zero that
# no utterance can move it.
_PRIOR_OFFSET = 1e6


def read_gmm(name: str | Path) -> DiagonalGmm:
    with reading(name, "a diagonal GMM") as reader:
        reader.expect("<DiagGMM>")
        parts = {}
        while (token := reader.token()) in ("<GCONSTS>", "<WEIGHTS>", "<MEANS_INVVARS>", "<INV_VARS>"):
            parts[token] = reader.array()
        if token != "</DiagGMM>" or len(parts.keys() - {"<GCONSTS>"}) != 3:
            raise InputError("part of it is missing")
        weights, scaled_means, precisions = parts["<WEIGHTS>"], parts["<MEANS_INVVARS>"], parts["<INV_VARS>"]
        if precisions.ndim != 2 or scaled_means.shape != precisions.shape or weights.shape != precisions.shape[:1]:
            raise InputError("its parts differ in size")
        if not all(np.isfinite(part).all() for part in (weights, scaled_means, precisions)):
            raise InputError("it has values that are not finite")
        if not precisions.size or (precisions <= 0).any() or (weights < 0).any() or not weights.any():
            raise InputError("its variances and weights should be positive")
        variances = 1 / precisions.astype(np.float64)
        return DiagonalGmm(weights.astype(np.float64), scaled_means * variances, variances)


def write_gmm(name: str | Path, gmm: DiagonalGmm) -> None:
    parts = {
        "<GCONSTS>": gmm.constants(gmm.means),
        "<WEIGHTS>": gmm.weights,
        "<MEANS_INVVARS>": gmm.means / gmm.variances,
        "<INV_VARS>": 1 / gmm.variances,
    }
    with open_output(str(name)) as stream:
        writer = ObjectWriter(stream)
        writer.token("<DiagGMM>")
        for token, values in parts.items():
            writer.token(token)
            writer.array(values.astype(np.float32))
        writer.token("</DiagGMM>")


def write_extractor(name: str | Path, extractor: IvectorExtractor, ubm: DiagonalGmm) -> None:
    loadings = extractor.loadings.reshape(ubm.size, ubm.dim, extractor.rank)
    with open_output(str(name)) as stream:
        writer = ObjectWriter(stream)
        writer.token("<IvectorExtractor>")
        writer.token("<w>")
        writer.array(np.zeros((0, 0)))
        writer.token("<w_vec>")
        writer.array(ubm.weights)
        writer.token("<M>")
        writer.number(ubm.size)
        for mean, variance, whitened in zip(ubm.means, ubm.variances, loadings, strict=True):
            writer.array(np.column_stack([mean / _PRIOR_OFFSET, whitened * np.sqrt(variance)[:, None]]))
        writer.token("<SigmaInv>")
        for variance in ubm.variances:
            writer.symmetric(np.diag(1 / variance))
        writer.token("<IvectorOffset>")
        writer.number(_PRIOR_OFFSET)
        writer.token("</IvectorExtractor>")


@dataclass(frozen=True)
class KaldiExtractor:
    """A `final.ie` as it is stored: each Gaussian's mean is its matrix times w, and w's prior mean is `offset` e0."""

    matrices: Array  # Gaussians by dimensions by rank
    precisions: Array  # each Gaussian's lower triangle, row by row
    offset: float

    @classmethod
    def read(cls, name: str | Path) -> "KaldiExtractor":
        with reading(name, "an i-vector extractor") as reader:
            reader.expect("<IvectorExtractor>")
            reader.expect("<w>")
            if reader.array().size:
                raise InputError("its weights depend on the i-vector: train it with --use-weights=false")
            reader.expect("<w_vec>")
            reader.array()
            reader.expect("<M>")
            matrices = [reader.array().astype(np.float32) for _ in range(reader.count())]
            reader.expect("<SigmaInv>")
            precisions = [reader.lower_triangle() for _ in matrices]
            reader.expect("<IvectorOffset>")
            offset = reader.number()
            reader.expect("</IvectorExtractor>")
            shapes = {(matrix.shape, len(lower)) for matrix, lower in zip(matrices, precisions, strict=True)}
            dim = len(matrices[0]) if matrices and matrices[0].ndim == 2 and matrices[0].size else 0
            if not dim or shapes != {(matrices[0].shape, dim * (dim + 1) // 2)}:
                raise InputError("its parts differ in size")
            stored = cls(np.stack(matrices), np.stack(precisions), offset)
            if not all(np.isfinite(part).all() for part in (stored.matrices, stored.precisions, offset)):
                raise InputError("it has values that are not finite")
            stored._roots  # noqa: B018
            return stored

    @cached_property
    def _diagonals(self) -> Array:
        return self.precisions[:, np.cumsum(np.arange(self.matrices.shape[1]) + 1) - 1]

    @cached_property
    def _roots(self) -> Array | None:
        """The precisions' Cholesky factors, unless all are diagonal."""
        size, dim, _ = self.matrices.shape
        if (self._diagonals > 0).all() and np.count_nonzero(self.precisions) == size * dim:
            return None
        lower = np.zeros((size, dim, dim))
        lower[:, np.tri(dim, dtype=bool)] = self.precisions
        try:
            return np.linalg.cholesky(lower).astype(np.float32)
        except np.linalg.LinAlgError:
            raise InputError("its covariances should be positive definite") from None

    @cached_property
    def gmm(self) -> DiagonalGmm:
        """Its own means, and variances on its own scale, for statistics from posteriors that come ready made."""
        size = len(self.matrices)
        return DiagonalGmm(
            np.full(size, 1 / size), self.offset * self.matrices[:, :, 0].astype(float), 1 / self._diagonals
        )

    def is_exported(self, ubm: DiagonalGmm) -> bool:
        """Whether `write_extractor` made it from this UBM."""
        return (
            self.offset == _PRIOR_OFFSET
            and self.matrices.shape[2] > 1
            and self._roots is None
            and np.allclose(self.gmm.variances, ubm.variances, rtol=1e-3, atol=0)
            and np.allclose((self.gmm.means - ubm.means) / np.sqrt(ubm.variances), 0, atol=1e-3)
        )

    def under(self, ubm: DiagonalGmm) -> IvectorExtractor:
        """For statistics about `ubm`'s means. It gives what Kaldi's `ivector-extract` does."""
        if (roots := self._roots) is None:
            scales = np.sqrt(self._diagonals).astype(np.float32)[:, :, None]
            loadings, weighted = scales * self.matrices, scales**2 * self.matrices
        else:
            loadings = roots.transpose(0, 2, 1) @ self.matrices
            weighted = roots @ loadings
        of_counts = ((ubm.means - self.gmm.means).astype(np.float32)[:, None] @ weighted)[:, 0]
        weighted *= np.sqrt(ubm.variances).astype(np.float32)[:, :, None]
        flat = ubm.size * ubm.dim, -1
        return IvectorExtractor(loadings.reshape(flat), ubm.size, weighted.reshape(flat), of_counts)


def read_extractor(name: str | Path, ubm: DiagonalGmm) -> IvectorExtractor:
    """Ours, without the dimension that stands for the mean, or one that Kaldi trained."""
    stored = KaldiExtractor.read(name)
    size, dim, rank = stored.matrices.shape
    exported = (size, dim) == ubm.means.shape and stored.is_exported(ubm)
    if (size, dim) != ubm.means.shape or (stored.offset == _PRIOR_OFFSET and not exported):
        raise InputError(
            f"{name} has {size} Gaussians of {dim} dimensions, and was not trained under this UBM, "
            f"which has {ubm.size} of {ubm.dim}: use the UBM it was trained with"
        )
    if not exported:
        return stored.under(ubm)
    loadings = stored.matrices[:, :, 1:] / np.sqrt(ubm.variances)[:, :, None].astype(np.float32)
    return IvectorExtractor(loadings.reshape(size * dim, rank - 1), size)
