"""Training universal background models: one Linde-Buzo-Gray ladder, then EM at each size wanted."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np

from isogloss.arrays import Array, blocks
from isogloss.devices import current_device
from isogloss.errors import InputError
from isogloss.gmm.diagonal import DiagonalGmm
from isogloss.parallel import ordered_map, progress

log = logging.getLogger(__name__)

SAMPLED_FRAMES = 1_000_000
_FRAMES_NEEDED_PER_GAUSSIAN = 2
_AMPLE_FRAMES_PER_GAUSSIAN = 50
_VARIANCE_FLOOR = 0.01  # as a share of the data's variance
_PRIOR_FRAMES = 2.0  # a component's old variance counts as this many frames
_KMEANS_ITERATIONS = 4
_KMEANS_FRAMES_PER_CLUSTER = 50
_FEWEST_FRAMES = 20_000
_FRAMES_PER_TASK = 8192
_BATCHES_PER_ITERATION = 10
_FRAMES_PER_BATCH = 32  # for each Gaussian


@contextmanager
def quiet_training() -> Iterator[None]:
    """For hundreds of small mixtures, which would each log every iteration."""
    level = log.level
    log.setLevel(logging.WARNING)
    try:
        yield
    finally:
        log.setLevel(level)


def affordable_size(wanted: int, frames: int) -> int:
    """`wanted`, halved until each Gaussian has enough frames to learn from."""
    size = wanted
    while size > 1 and frames < _AMPLE_FRAMES_PER_GAUSSIAN * size:
        size //= 2
    if size < wanted:
        log.info("%d frames are too few for %d Gaussians: training %d", frames, wanted, size)
    return size


def sample_frames(utterances: Iterable[Array], limit: int, seed: int) -> Array:
    """Up to `limit` frames drawn evenly from all utterances, shuffled, in one pass and bounded memory."""
    rng = np.random.default_rng(seed)
    kept: list[tuple[Array, Array]] = []  # frames, and the random ticket of each
    cutoff, held = 1.0, 0
    for frames in utterances:
        if kept and frames.shape[1] != kept[0][0].shape[1]:
            raise InputError(f"the features mix {kept[0][0].shape[1]} and {frames.shape[1]} dimensions")
        tickets = rng.random(len(frames))
        kept.append((frames[tickets < cutoff], tickets[tickets < cutoff]))
        held += len(kept[-1][1])
        if held > 1.2 * limit:
            cutoff, held = np.partition(np.concatenate([tickets for _, tickets in kept]), limit)[limit], limit
            for index, (frames, tickets) in enumerate(kept):
                kept[index] = frames[tickets < cutoff], tickets[tickets < cutoff]
    if not held:
        return np.zeros((0, 0), np.float32)
    places = np.empty(held, np.intp)
    places[np.argsort(np.concatenate([tickets for _, tickets in kept]))] = np.arange(held)
    sample = np.empty((held, kept[0][0].shape[1]), np.float32)
    while kept:
        frames, _ = kept.pop()
        held -= len(frames)
        sample[places[held : held + len(frames)]] = frames
    return sample[:limit]


def _draw(frames: Array, count: int, rng: np.random.Generator) -> Array:
    """A fresh sample. The frames are shuffled, so any run of them is one."""
    count = min(max(count, _FEWEST_FRAMES), len(frames))
    return frames[rng.integers(len(frames) - count + 1) :][:count]


def _clusters(frames: Array, centroids: Array) -> tuple[Array, Array, Array]:
    """One step of k-means: the size, mean and variance of each centroid's cluster."""
    transposed = np.ascontiguousarray(centroids.T, np.float32)
    half_norms = (transposed**2).sum(axis=0) / 2

    def nearest(task: slice) -> Array:
        found = []
        for block in blocks(task.stop - task.start, 512):
            closeness = frames[task][block] @ transposed
            closeness -= half_norms
            found.append(closeness.argmax(axis=1))
        return np.concatenate(found)

    members = np.concatenate(list(ordered_map(nearest, blocks(len(frames), _FRAMES_PER_TASK))))
    sizes = np.bincount(members, minlength=len(centroids))
    offsets = (frames - transposed.T[members]).T.astype(np.float64, order="C")
    shift, squares = (
        np.column_stack([np.bincount(members, column, len(centroids)) for column in values])
        / np.maximum(sizes, 1)[:, None]
        for values in (offsets, offsets**2)
    )
    return sizes, centroids + shift, np.maximum(squares - shift**2, 0)


def _split(codebook: DiagonalGmm, size: int, frames: Array, rng: np.random.Generator) -> DiagonalGmm:
    """The next rung: split the fullest clusters, then refine by k-means."""
    means, variances, sizes = codebook.means, codebook.variances, codebook.weights
    for _ in range(_KMEANS_ITERATIONS):
        while len(means) < size:
            fullest = np.argsort(-sizes, kind="stable")[: size - len(means)]
            step = 0.2 * np.sqrt(variances[fullest] + 1e-6) * rng.standard_normal(means[fullest].shape)
            means, variances, sizes = (np.concatenate([part, part[fullest]]) for part in (means, variances, sizes))
            means[fullest] += step
            means[-len(fullest) :] -= step
        sample = _draw(frames, _KMEANS_FRAMES_PER_CLUSTER * size, rng)
        found = _clusters(sample, means)
        # A starved cluster is dropped, and a split of a full one takes its place.
        healthy = found[0] >= len(sample) / size / 8
        sizes, means, variances = (part[healthy] for part in found)
    sizes, means, variances = found
    pooled = sizes @ variances / sizes.sum()
    variances = (sizes[:, None] * variances + _PRIOR_FRAMES * pooled) / (sizes[:, None] + _PRIOR_FRAMES)
    return DiagonalGmm((sizes + 1) / (sizes + 1).sum(), means, np.maximum(variances, _VARIANCE_FLOOR))


def em_step(gmm: DiagonalGmm, frames: Array) -> tuple[DiagonalGmm, float]:
    """The updated mixture, and the old one's mean log-likelihood. The frames should have unit variance."""
    sums, log_likelihood = np.zeros((gmm.size, 1 + 2 * gmm.dim)), 0.0
    for part, likelihood in ordered_map(
        lambda task: gmm.moments(frames[task], 2, current_device()), blocks(len(frames), _FRAMES_PER_TASK)
    ):
        sums += part
        log_likelihood += likelihood
    counts, first, second = np.split(sums, [1, 1 + gmm.dim], axis=1)
    # The tiny count keeps a component that no frame chose where it was.
    means = (first + 1e-6 * (gmm.means - gmm.centre)) / (counts + 1e-6)
    scatter = second - 2 * means * first + counts * means**2
    variances = (scatter + _PRIOR_FRAMES * gmm.variances) / (counts + _PRIOR_FRAMES)
    weights = counts[:, 0] + 1e-3
    return DiagonalGmm(
        weights / weights.sum(), means + gmm.centre, np.maximum(variances, _VARIANCE_FLOOR)
    ), log_likelihood / len(frames)


def _blend(old: DiagonalGmm, new: DiagonalGmm, share: float) -> DiagonalGmm:
    """The mixture whose sufficient statistics are `share` the new one's, and the rest the old one's."""
    weights = (1 - share) * old.weights + share * new.weights
    fresh = (share * new.weights / weights)[:, None]
    gap = new.means - old.means
    variances = (1 - fresh) * old.variances + fresh * new.variances + fresh * (1 - fresh) * gap**2
    return DiagonalGmm(weights, old.means + fresh * gap, variances)


def _refined(gmm: DiagonalGmm, frames: Array, iterations: int, stepwise: bool, offset: float) -> DiagonalGmm:
    """EM. A stepwise iteration is several small batches, which gets further than one pass of the same cost.

    The early batches move the components in long strides. The late ones are averaged, which removes their noise.
    """
    batch = min(len(frames), max(_FRAMES_PER_BATCH * gmm.size, _FRAMES_PER_TASK)) if stepwise else len(frames)
    # A small corpus is not worth more than a few passes an iteration.
    batches = min(_BATCHES_PER_ITERATION, 3 * len(frames) // batch) if stepwise else 1
    strides = 0.55 * iterations * batches
    for iteration in progress(range(iterations), f"EM, {gmm.size} Gaussians"):
        likelihood = offset
        for step in range(iteration * batches, (iteration + 1) * batches):
            updated, before = em_step(gmm, frames[step * batch % (len(frames) - batch + 1) :][:batch])
            likelihood += before / batches
            gmm = (
                updated
                if batch == len(frames)
                else _blend(gmm, updated, 0.7 if step < strides else 1 / (step - strides + 2))
            )
        log.info("%d Gaussians, iteration %d: log-likelihood %.3f a frame", gmm.size, iteration + 1, likelihood)
    return gmm


def train_ladder(
    frames: Array, sizes: Iterable[int], iterations: int, stepwise: bool, seed: int
) -> Iterator[DiagonalGmm]:
    """A mixture of each size, smallest first. No size's result depends on which others are asked for.

    `frames` come from `sample_frames`, and are overwritten.
    """
    sizes = sorted(set(sizes))
    if len(frames) < (needed := _FRAMES_NEEDED_PER_GAUSSIAN * sizes[-1]):
        raise InputError(
            f"found {len(frames)} frames, and {sizes[-1]} Gaussians need {needed}: add speech or use fewer Gaussians"
        )
    head = frames[:100_000]
    centre, deviation = head.mean(axis=0, dtype=np.float64).astype(np.float32), head.std(axis=0, dtype=np.float64)
    if not np.isfinite(frames.sum(dtype=np.float64)):
        raise InputError("the features hold values that are not finite")
    scale = np.where(deviation > 0, deviation, 1).astype(np.float32)
    frames -= centre
    frames /= scale

    rung = DiagonalGmm(np.ones(1), np.zeros((1, frames.shape[1])), np.ones((1, frames.shape[1])))
    for size in sizes:
        while 2 * rung.size <= size:
            rung = _split(rung, 2 * rung.size, frames, np.random.default_rng([seed, 2 * rung.size]))
        gmm = rung if rung.size == size else _split(rung, size, frames, np.random.default_rng([seed, size]))
        gmm = _refined(gmm, frames, iterations, stepwise, -np.log(scale).sum())
        yield DiagonalGmm(gmm.weights, gmm.means * scale + centre, gmm.variances * scale**2)
