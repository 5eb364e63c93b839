"""The two rules of fusion. Each turns a system's scores into points, whose weighted sum is the fused score."""

import numpy as np

from isogloss.arrays import Array, blocks, log_softmax
from isogloss.parallel import ordered_map

LOGISTIC = "logistic"  # the rule `score`, with weights from a logistic regression in place of the GA's
RULES = ("vote", "score", LOGISTIC)
_BLOCK_VALUES = 1 << 19
_FEWEST_AT_ONCE = 256  # BLAS repacks the points for each block


def score_scales(scores: Array) -> Array:
    """Each system's typical spread over the classes. `scores` is systems by utterances by classes."""
    return np.sqrt(scores.var(axis=2, dtype=np.float64).mean(axis=1)).clip(1e-12)


def as_points(scores: Array, rule: str, scales: Array) -> Array:
    """Points in the shape of `scores`.

    Under `score` they are the system's scores, centred and divided by its scale. Under `vote` they are one
    vote for the top class, plus a Borda count of ranks that is too small to do more than break a tie.
    """
    systems, _, classes = scores.shape
    if rule == "score":
        return ((scores - scores.mean(axis=2, keepdims=True)) / scales[:, None, None]).astype(np.float32)
    ranks = np.zeros(scores.shape, np.float32)
    for other in range(classes):
        ranks += scores > scores[:, :, other, None]
    # A power of two keeps every sum exact, so the systems' order cannot matter.
    ranks /= 1 << (systems * classes).bit_length()
    return ranks + (scores.argmax(axis=2)[:, :, None] == np.arange(classes))


def fused(points: Array, weights: Array) -> Array:
    """Utterances by classes. The answer is the top class, or the first in sorted order if several tie even here."""
    return np.tensordot(weights.astype(np.float64), points, 1) / weights.sum()


class Fitness:
    """The accuracy of many selections of systems at once: one product of their bits with the points."""

    def __init__(self, points: Array, truth: Array, weights: Array) -> None:
        """`weights` is each utterance's share of the accuracy."""
        systems, utterances, classes = points.shape
        rivals = (truth[:, None] + np.arange(1, classes)) % classes
        rows = np.arange(utterances)
        # How far the true class leads each rival. A selection is right where every lead sums to more than 0.
        leads = points[:, rows, truth][:, :, None] - points[:, rows[:, None], rivals]
        # An utterance that all systems get right, or that all get wrong to one rival, is the same for every selection.
        certain = (leads > 0).all(axis=(0, 2))
        open_ = ~certain & (leads.max(axis=0).min(axis=1) >= 0) & (weights > 0)
        self._certain = weights[certain].sum()
        self._weights = weights[open_]
        self._leads = np.ascontiguousarray(leads[:, open_].transpose(0, 2, 1)).reshape(systems, -1)
        self._wins_ties = (truth[:, None] < rivals)[open_].T
        self.systems = systems

    def __call__(self, bits: Array) -> Array:
        needed = np.where(self._wins_ties, 0, np.finfo(np.float32).tiny).astype(np.float32)

        def of_block(block: slice) -> Array:
            leads = (bits[block].astype(np.float32) @ self._leads).reshape(block.stop - block.start, *needed.shape)
            return (leads >= needed).all(axis=1) @ self._weights

        size = max(_FEWEST_AT_ONCE, _BLOCK_VALUES // max(1, self._leads.shape[1]))
        fitness = np.concatenate([np.zeros(0), *ordered_map(of_block, blocks(len(bits), size))])
        # Rounded, so that equal accuracies compare equal. Selecting nothing is worse than any answer.
        return np.where(bits.any(axis=1), np.round(fitness + self._certain, 12), -1)


def logistic_weights(points: Array, truth: Array, shares: Array) -> Array:
    """A weight for each system, none negative, under which the softmax of the summed points fits best."""
    from scipy.optimize import minimize

    flat, wanted = points.reshape(len(points), -1), np.eye(points.shape[2])[truth]
    penalty = 1 / len(truth)  # as a unit Gaussian prior on each weight

    def loss(weights: Array) -> tuple[float, Array]:
        logs = log_softmax((weights.astype(flat.dtype) @ flat).reshape(wanted.shape).astype(float))
        slopes = flat @ ((np.exp(logs) - wanted) * shares[:, None]).ravel().astype(flat.dtype)
        return -shares @ np.vecdot(logs, wanted) + penalty * weights @ weights / 2, slopes + penalty * weights

    start = np.full(len(points), 1 / len(points))
    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[(0, None)] * len(points), tol=1e-6).x.round(4)
    return found if found.any() else start
