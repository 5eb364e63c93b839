"""The linear algebra that the discriminant projections share."""

import numpy as np
from scipy import linalg

from isogloss.arrays import MOST_FOR_GRAM, Array
from isogloss.backends.affine import affine
from isogloss.errors import InputError

_FLOOR = 1e-6  # as a share of the mean variance
_NO_VARIANCE = 1e-8  # after each dimension is given unit variance


def class_means(vectors: Array, classes: Array) -> Array:
    """The mean of each class, where `classes` numbers them from 0."""
    members = classes == np.arange(classes.max() + 1)[:, None]
    return (members / members.sum(axis=1, keepdims=True)).astype(vectors.dtype) @ vectors


def shrunk(covariance: Array, amount: float) -> Array:
    """Moved towards the identity of the same trace, and always far enough to be invertible."""
    amount = max(amount, _FLOOR)
    return (1 - amount) * covariance + amount * (np.trace(covariance) / len(covariance) or 1) * np.eye(len(covariance))


def discriminant_directions(between: Array, denominator: Array, count: int) -> Array:
    """Up to `count` rows that maximise the scatter of `between`'s rows, each with unit variance under `denominator`.

    The numerator has the rank of the classes, so one Cholesky factor and a thin SVD replace a full eigenproblem.
    There are fewer rows if the class means span fewer dimensions.
    """
    factor = linalg.cholesky(denominator, lower=True, check_finite=False)
    whitened = linalg.solve_triangular(factor, between.T, lower=True, check_finite=False)
    axes, spreads, _ = linalg.svd(whitened, full_matrices=False, check_finite=False)
    axes = axes[:, : np.clip(np.count_nonzero(spreads > _FLOOR * spreads[0]), 1, count)]
    directions = linalg.solve_triangular(factor, axes, lower=True, trans="T", check_finite=False).T
    largest = directions[np.arange(len(directions)), abs(directions).argmax(axis=1)]
    return directions * np.sign(largest)[:, None]


def span_coordinates(vectors: Array) -> tuple[Array, Array]:
    """Vectors in an orthonormal basis of their own span, and the mixture of them that gives that basis.

    Lengths and angles are kept, and there are no more dimensions than vectors.
    """
    values, axes = linalg.eigh((vectors @ vectors.T).astype(np.float64))
    kept = values >= values[-1] * 1e-7
    roots = np.sqrt(np.maximum(values[kept], 1e-30))
    return axes[:, kept] * roots, (axes[:, kept] / roots).T


def principal_axes(centred: Array, count: int, seed: int) -> tuple[Array, Array]:
    """Up to `count` unit rows, and the variance along each."""
    if len(centred) > MOST_FOR_GRAM:
        from sklearn.utils.extmath import randomized_svd

        _, lengths, axes = randomized_svd(centred, min(count, *centred.shape), n_iter=3, random_state=seed)
        return axes, lengths**2 / len(centred)
    coordinates, mixture = span_coordinates(centred)
    kept = slice(None, -min(count, len(centred) - 1) - 1, -1)
    return mixture[kept].astype(centred.dtype) @ centred, coordinates.var(axis=0)[kept].clip(1e-30)


def varying_axes(vectors: Array, classes: Array) -> Array:
    """Columns that whiten the spread within classes. Directions in which no class varies are left out."""
    residuals = vectors - class_means(vectors, classes)[classes]
    deviations = np.where(residuals.any(axis=0), residuals.std(axis=0), 1)
    variances, axes = linalg.eigh(np.atleast_2d(np.cov(residuals / deviations, rowvar=False)))
    return axes[:, variances > _NO_VARIANCE] / np.sqrt(variances[variances > _NO_VARIANCE]) / deviations[:, None]


def lda(vectors: Array, classes: Array, dim: int, total_share: float = 0, priors: Array | None = None) -> Array:
    """An affine transform of up to `dim` rows. As Kaldi's, it whitens a mix of the within and total covariances."""
    means = class_means(vectors.astype(np.float64), classes)
    priors = np.bincount(classes) / len(classes) if priors is None else priors
    residuals, centre = vectors - means[classes], priors @ means
    between = (means - centre) * np.sqrt(priors)[:, None]
    denominator = residuals.T @ residuals / len(vectors) + total_share * between.T @ between
    if np.trace(denominator) <= 1e-12 * np.square(between).sum():
        raise InputError("the vectors do not vary within any class: add more, or give --total-covariance-factor=0.1")
    return affine(discriminant_directions(between, shrunk(denominator, 0), dim), centre)


def corpus_directions(vectors: Array, labels: Array, corpora: Array) -> Array:
    """Orthonormal rows that span the corpora's effects, when each vector is its class's effect plus its corpus's.

    The effects are those of least squares, so a class that only one corpus has says nothing of them. If nothing can be
    told, there is one row of zeros.
    """
    classes, sources = (np.unique(each, return_inverse=True)[1] for each in (labels, corpora))
    design = np.eye(sources.max() + 1)[sources]
    design -= class_means(design, classes)[classes]
    contrasts, lengths, _ = linalg.svd(design, full_matrices=False)
    if not (told := lengths > 1e-6).any():
        return np.zeros((1, vectors.shape[1]))
    return linalg.orth((contrasts[:, told].T.astype(vectors.dtype) @ vectors).T.astype(float)).T


def lone_corpora(vectors: Array, labels: Array, corpora: Array, count: int) -> tuple[Array, Array]:
    """For each corpus that shares just one class with larger ones, its offset from the largest, and that one's number.

    Any other corpus has no offset, and its own number.
    """
    shifts, homes = np.zeros((count, vectors.shape[1]), vectors.dtype), np.arange(count)
    classes = [set(labels[corpora == corpus]) for corpus in range(count)]
    order = sorted(range(count), key=lambda corpus: (-len(classes[corpus]), -np.sum(corpora == corpus)))
    for place, corpus in enumerate(order):
        shared = classes[corpus] & set().union(*(classes[other] for other in order if other != corpus))
        if len(shared) == 1 and (larger := [other for other in order[:place] if shared <= classes[other]]):
            own, theirs = (vectors[(corpora == each) & (labels == min(shared))] for each in (corpus, larger[0]))
            shifts[corpus], homes[corpus] = own.mean(axis=0) - theirs.mean(axis=0), larger[0]
    return shifts, homes
