"""`final.dubm`, `final.ie` and `transform.mat`, in Kaldi's own layouts."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from isogloss.arrays import Array
from isogloss.errors import InputError
from isogloss.kaldi.objects import ObjectReader, ObjectWriter
from isogloss.kaldi.streams import open_input, open_output
from isogloss.models.gmm import DiagonalGmm
from isogloss.models.ivector import IvectorExtractor

# Kaldi's extractor has no mean term. The mean becomes column 0, with a prior so far from zero that
# no utterance can move it.
_PRIOR_OFFSET = 1e6


@contextmanager
def _reading(name: str | Path, what: str) -> Iterator[ObjectReader]:
    try:
        with open_input(str(name)) as stream:
            yield ObjectReader(stream)
    except InputError as error:
        raise InputError(f"cannot read {name} as {what}: {error}") from None


def read_matrix(name: str | Path) -> Array:
    with _reading(name, "a matrix") as reader:
        matrix = reader.array()
        if matrix.ndim != 2 or not np.isfinite(matrix).all():
            raise InputError("it is a vector, or has values that are not finite")
        return matrix


def write_matrix(name: str | Path, matrix: Array, binary: bool = True) -> None:
    with open_output(str(name)) as stream:
        ObjectWriter(stream, binary).array(matrix)


def read_gmm(name: str | Path) -> DiagonalGmm:
    with _reading(name, "a diagonal GMM") as reader:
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


def read_extractor(name: str | Path, ubm: DiagonalGmm) -> IvectorExtractor:
    """An extractor that shares `ubm`'s means and variances, as those of `write_extractor` do."""
    with _reading(name, "an i-vector extractor") as reader:
        reader.expect("<IvectorExtractor>")
        reader.expect("<w>")
        weight_projection = reader.array()
        reader.expect("<w_vec>")
        reader.array()
        reader.expect("<M>")
        if (size := reader.number(integer=True)) != ubm.size:
            raise InputError(f"it has {size:g} Gaussians and the UBM has {ubm.size}: use the UBM it was trained with")
        matrices = [reader.array().astype(np.float32) for _ in range(ubm.size)]
        if any(matrix.shape != (ubm.dim, matrices[0].shape[-1]) for matrix in matrices) or matrices[0].shape[-1] < 2:
            raise InputError(f"its matrices do not fit a UBM of dimension {ubm.dim}")
        reader.expect("<SigmaInv>")
        lower = np.tri(ubm.dim, dtype=bool)
        shared = not weight_projection.size
        for variance in ubm.variances:
            found, wanted = reader.lower_triangle(), np.diag(1 / variance)[lower]
            shared = shared and found.shape == wanted.shape and bool((abs(found - wanted) <= 1e-3 * wanted).all())
        reader.expect("<IvectorOffset>")
        offset = reader.number()
        reader.expect("</IvectorExtractor>")
        columns = np.stack(matrices)
        deviations = np.sqrt(ubm.variances)
        if not (shared and np.allclose(columns[:, :, 0] * offset / deviations, ubm.means / deviations, atol=1e-3)):
            raise InputError(
                "its means or variances are not the UBM's. If Kaldi trained it, run Kaldi's ivector-extract"
            )
        loadings = columns[:, :, 1:] / deviations[:, :, None].astype(np.float32)
        if not np.isfinite(loadings).all():
            raise InputError("it has values that are not finite")
        return IvectorExtractor(loadings.reshape(ubm.size * ubm.dim, -1), ubm.size)
