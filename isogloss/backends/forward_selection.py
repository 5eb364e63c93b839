"""Greedy search for the features under which a small diagonal GMM a class best tells held-back utterances apart.

A round tries every unused feature at once. Each candidate's mixtures start from the last round's winners, and take a
few EM steps together as one batch of matrix products.
"""

import logging
from collections.abc import Sequence

import numpy as np

from isogloss.arrays import Array, blocks
from isogloss.devices import CPU
from isogloss.evaluation.metrics import accuracy_weights
from isogloss.gmm.class_gmms import mixture_scores
from isogloss.gmm.diagonal import LOWEST_EXPONENT

log = logging.getLogger(__name__)

_EM_STEPS = 4
_VARIANCE_FLOOR = 0.01
_CANDIDATES_AT_ONCE = 8


def _scores(coefficients: Array, shared: Array, own: Array) -> Array:
    """Candidates by components by frames. `shared` is `[1, x, x * x]` of the chosen features, by frames,
    and `own` is each candidate's `[x, x * x]`."""
    common = coefficients[:, :, :-2].reshape(-1, len(shared)) @ shared
    return common.reshape(*coefficients.shape[:2], -1) + coefficients[:, :, -2:] @ own


def _expanded(frames: Array, chosen: Sequence[int], candidates: Sequence[int]) -> tuple[Array, Array]:
    shared, own = frames[:, chosen].T, frames[:, candidates].T
    return np.vstack([np.ones((1, len(frames)), np.float32), shared, shared**2]), np.stack([own, own**2], axis=1)


def _maximised(shares: Array, shared: Array, own: Array) -> Array:
    """The coefficients of `_scores`, from posteriors in the same shape as its result."""
    common = (shares.reshape(-1, shares.shape[2]) @ shared.T).reshape(*shares.shape[:2], -1)
    counts, first, second = np.split(common, [1, 1 + len(shared) // 2], axis=2)
    added, counts = shares @ own.mT, counts + 1e-3
    means = np.concatenate([first, added[:, :, :1]], axis=2) / counts
    variances = np.maximum(np.concatenate([second, added[:, :, 1:]], axis=2) / counts - means**2, _VARIANCE_FLOOR)
    constants = (
        np.log(counts / shares.shape[2]) - (np.log(variances) + means**2 / variances).sum(axis=2, keepdims=True) / 2
    )
    slopes, curves = means / variances, -0.5 / variances
    columns = [constants, slopes[:, :, :-1], curves[:, :, :-1], slopes[:, :, -1:], curves[:, :, -1:]]
    return np.concatenate(columns, axis=2).astype(np.float32)


def candidate_mixtures(
    frames: Array, chosen: Sequence[int], candidates: Sequence[int], start: Array
) -> tuple[Array, Array]:
    """One class's coefficients and posteriors for each candidate, by EM from the posteriors `start`."""
    shared, own = _expanded(frames, chosen, candidates)
    shares = np.broadcast_to(start, (len(candidates), *start.shape[-2:]))
    for _ in range(_EM_STEPS):
        coefficients = _maximised(shares, shared, own)
        scores = _scores(coefficients, shared, own)
        scores -= scores.max(axis=1, keepdims=True)
        shares = CPU.exponentials(scores, LOWEST_EXPONENT)
        shares /= shares.sum(axis=1, keepdims=True)
    return coefficients, shares


def _quantile_shares(values: Array, components: int) -> Array:
    """A start for mixtures of one feature: its frames in equal groups, by value."""
    groups = values.argsort(axis=1).argsort(axis=1) * components // values.shape[1]
    return (groups[:, None] == np.arange(components)[:, None]).astype(np.float32)


def select_features(
    by_class: Sequence[Array], held_back: Array, truth: Array, count: int, components: int
) -> list[int]:
    """The best prefix of a search to `count` features. `held_back` is utterances by frames by features, and `truth`
    numbers their classes in `by_class`. Frames should have about unit variance."""
    weights, trials = accuracy_weights(truth, balanced=True), held_back.reshape(-1, held_back.shape[2])
    chosen: list[int] = []
    merits: list[tuple[float, float]] = []
    posteriors: list[Array] = []
    for _ in range(min(count, trials.shape[1])):
        unused, found = [feature for feature in range(trials.shape[1]) if feature not in chosen], []
        for candidates in (unused[block] for block in blocks(len(unused), _CANDIDATES_AT_ONCE)):
            starts = posteriors or [_quantile_shares(frames[:, candidates].T, components) for frames in by_class]
            fits = [
                candidate_mixtures(frames, chosen, candidates, start)
                for frames, start in zip(by_class, starts, strict=True)
            ]
            expanded = _expanded(trials, chosen, candidates)
            scores = np.stack(
                [
                    mixture_scores(_scores(fit[0], *expanded), 1).reshape(len(candidates), len(truth), -1).mean(axis=2)
                    for fit in fits
                ],
                axis=2,
            )
            # Many candidates get as many utterances right. The true class's mean rank breaks the tie.
            ranks = (scores > scores[:, np.arange(len(truth)), truth][:, :, None]).sum(axis=2)
            ranked = [(round(float((own == 0) @ weights), 9), -float(own @ weights)) for own in ranks]
            best = ranked.index(max(ranked))
            found.append((ranked[best], candidates[best], [shares[best].copy() for _, shares in fits]))
        merit, feature, posteriors = max(found, key=lambda entry: entry[0])
        chosen.append(feature)
        merits.append(merit)
        log.info("feature %d joins: %.1f%% of the held-back utterances right", feature, 100 * merit[0])
    return chosen[: 1 + merits.index(max(merits))]
