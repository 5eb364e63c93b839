"""Length normalisation."""

import numpy as np

from isogloss.arrays import Array


def unit_length(vectors: Array) -> Array:
    """Each vector scaled to length 1. A zero vector stays zero."""
    lengths = np.sqrt(np.vecdot(vectors, vectors))[..., None]
    return vectors / np.where(lengths > 0, lengths, 1)
