"""The measures of language recognition, in which each utterance is a trial for each class."""

import numpy as np

from isogloss.arrays import Array, log_softmax
from isogloss.evaluation.metrics import accuracy_weights

_NEWTON_STEPS = 12
_SUREST = 30.0  # the largest log-odds that a probability is taken to


def _sharpness(scores: Array, truth: Array) -> float:
    """The factor on the scores that gives the least cross-entropy with flat priors, by Newton's method from 0."""
    weights, doubt = accuracy_weights(truth, balanced=True), 1 / (len(truth) + 2)  # a few right do not prove certainty
    wanted = weights @ ((1 - doubt) * scores[np.arange(len(truth)), truth] + doubt * scores.mean(axis=1))
    factor = 0.0
    for _ in range(_NEWTON_STEPS):
        weighted = np.exp(log_softmax(factor * scores)) * scores
        means = weighted.sum(axis=1)
        step = (wanted - weights @ means) / max(weights @ (np.vecdot(weighted, scores) - means**2), 1e-12)
        factor = max(factor + min(step, factor + 2), factor / 2)
        if abs(step) < 1e-4 * factor:
            break
    return factor


def held_out_probabilities(scores: Array, truth: Array, parts: Array) -> Array:
    """A softmax of the scores. Each part's sharpness is fitted on the other parts."""
    scores = scores - scores.mean(axis=1, keepdims=True, dtype=float)
    found = np.full(scores.shape, 1 / scores.shape[1])
    for own in (parts == part for part in np.unique(parts)):
        if not own.all():
            scaled = scores / (scores[~own].std() or 1)
            found[own] = np.exp(log_softmax(_sharpness(scaled[~own], truth[~own]) * scaled[own]))
    return found


def likelihood_ratios(probabilities: Array) -> Array:
    """In nats: each class against the mean of the others, from probabilities under flat priors."""
    others = probabilities @ (1 - np.eye(probabilities.shape[1])) / (probabilities.shape[1] - 1)
    return np.log(probabilities.clip(np.exp(-_SUREST))) - np.log(others.clip(np.exp(-_SUREST)))


def _mean_cost(misses: Array, false_alarms: Array, truth: Array) -> float:
    """Half for each class's misses and half for its false alarms, with each pair of tested classes counting alike."""
    present = np.unique(truth)
    missed, alarmed = (
        np.array([costs[truth == label].mean(axis=0)[present] for label in present]) for costs in (misses, false_alarms)
    )
    pairs = alarmed[~np.eye(len(present), dtype=bool)]
    return float(missed.diagonal().mean() + pairs.mean()) / 2 if len(pairs) else float("nan")


def average_cost(ratios: Array, truth: Array) -> float:
    """Cavg of NIST's LRE on a closed set: equal costs and a target prior of 0.5, so the threshold is 0."""
    return _mean_cost(ratios <= 0, ratios > 0, truth)


def log_cost(ratios: Array, truth: Array) -> float:
    """Cllr in bits, over the same trials and with the same weights. A system that knows nothing has 1."""
    return _mean_cost(np.logaddexp(0, -ratios), np.logaddexp(0, ratios), truth) / float(np.log(2))


def trials(ratios: Array, truth: Array) -> tuple[Array, Array]:
    """The scores of the target trials and of all others, each sorted."""
    is_target = truth[:, None] == np.arange(ratios.shape[1])
    return np.sort(ratios[is_target]), np.sort(ratios[~is_target])


def equal_error_rate(targets: Array, others: Array) -> float:
    """As Kaldi's compute-eer: the lowest miss rate whose threshold gives no higher a rate of false alarms."""
    misses = np.arange(len(targets))
    is_past = others[len(others) - 1 - len(others) * misses // len(targets)] < targets
    return float((is_past.argmax() if is_past.any() else len(targets) - 1) / len(targets))


def macro_f1(answers: Array, truth: Array) -> float:
    """The mean over the classes that were tested."""
    size = max(answers.max(), truth.max()) + 1
    right, said, true = (np.bincount(each, minlength=size) for each in (truth[answers == truth], answers, truth))
    return float(np.mean(2 * right[true > 0] / (said + true)[true > 0]))
