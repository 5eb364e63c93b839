"""A ridge classifier's scores for each training vector as if it had been left out, in closed form."""

import numpy as np

from isogloss.arrays import Array


def left_out_scores(vectors: Array, classes: Array, weights: Array, alpha: float) -> Array:
    """Vectors by classes, which are numbered from 0 with none missing. Targets are 1 and -1, as in scikit-learn."""
    count, centred = len(vectors), vectors - vectors.mean(axis=0)
    targets = 2 * np.eye(classes.max() + 1)[classes] - 1
    # The last row and column stand for the intercept, which is not penalised.
    system = np.pad((centred @ centred.T) + np.diag(max(alpha, 1e-6) / weights), (0, 1), constant_values=1)
    system[-1, -1] = 0
    inverse = np.linalg.inv(system)[:count, :count]
    return targets - inverse @ targets / np.diag(inverse)[:, None]
