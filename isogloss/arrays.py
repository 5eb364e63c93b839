"""Array types, and the slicing that keeps large work in cache-sized blocks."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]


def blocks(length: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `length` items."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
