"""Turning fused scores into probabilities, with less confidence for short clips and other words."""

from dataclasses import dataclass

import numpy as np

from isogloss.arrays import Array, log_softmax


def mean_novelty(novelty: Array) -> Array:
    """How unlike the training speech each utterance is. `novelty` is systems by utterances, and may have no systems."""
    return np.log(novelty).sum(axis=0) / max(1, len(novelty))


def conditions(seconds: Array, novelty: Array) -> Array:
    """What is known besides the scores: how much speech there is, and how unlike the training speech."""
    return np.column_stack([np.log(seconds), mean_novelty(novelty)])


@dataclass(frozen=True)
class Calibration:
    """A softmax whose sharpness is log-linear in the conditions. It never changes which class is on top."""

    coefficients: list[float]  # a constant, then one for each condition
    lowest: list[float]  # conditions are held to the range that the fit saw
    highest: list[float]

    def probabilities(self, scores: Array, known: Array) -> Array:
        sharpness = np.exp(self.coefficients[0] + known.clip(self.lowest, self.highest) @ self.coefficients[1:])
        return np.exp(log_softmax(scores * sharpness[:, None]))

    @classmethod
    def fit(cls, scores: Array, known: Array, truth: Array, weights: Array, speakers: int) -> "Calibration":
        """From out-of-fold scores, by weighted cross-entropy."""
        from scipy.optimize import minimize

        lowest, highest = np.percentile(known, [1, 99], axis=0)
        known = known.clip(lowest, highest)
        centre = known.mean(axis=0)
        design = np.column_stack([np.ones(len(known)), known - centre])
        # Platt's correction: a few speakers who are all answered rightly do not prove certainty.
        doubt = 1 / (speakers + 2)
        targets = (1 - doubt) * np.eye(scores.shape[1])[truth] + doubt / scores.shape[1]
        weights = weights / weights.sum()

        def loss(coefficients: Array) -> tuple[float, Array]:
            logits = scores * np.exp(design @ coefficients)[:, None]
            logs = log_softmax(logits)
            slopes = np.append(0, coefficients[1:])
            gradient = weights * ((np.exp(logs) - targets) * logits).sum(axis=1) @ design
            return -weights @ (targets * logs).sum(axis=1) + doubt * slopes @ slopes, gradient + 2 * doubt * slopes

        bounds = [(-8, 5)] + [(-3, 3)] * known.shape[1]
        constant, *slopes = minimize(
            loss, np.zeros(design.shape[1]), jac=True, method="L-BFGS-B", bounds=bounds
        ).x.tolist()
        return cls([float(constant - centre @ slopes), *slopes], lowest.tolist(), highest.tolist())
