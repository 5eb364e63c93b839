"""Array types, and the slicing that keeps large work in cache-sized blocks."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
MOST_FOR_GRAM = 3000  # above this many vectors, methods take a form that is not quadratic in them


def blocks(length: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `length` items."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


@contextmanager
def row_by_row() -> Iterator[None]:
    """Stops numpy from copying rows of a few hundred values into a buffer, which halves the time of broadcasts."""
    with np.errstate():  # restores the buffer size too
        np.setbufsize(256)
        yield


def log_softmax(logits: Array) -> Array:
    """Of each row. SciPy's would add its import to every cold start."""
    shifted = logits - logits.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
