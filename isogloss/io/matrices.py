"""Files that hold one Kaldi object, such as `transform.mat`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from isogloss.arrays import Array
from isogloss.errors import InputError
from isogloss.io.objects import ObjectReader, ObjectWriter
from isogloss.io.streams import open_input, open_output


@contextmanager
def reading(name: str | Path, what: str) -> Iterator[ObjectReader]:
    try:
        with open_input(str(name)) as stream, np.errstate(all="ignore"):
            yield ObjectReader(stream)
    except InputError as error:
        raise InputError(f"cannot read {name} as {what}: {error}") from None


def read_matrix(name: str | Path) -> Array:
    with reading(name, "a matrix") as reader:
        matrix = reader.array()
        if matrix.ndim != 2 or not np.isfinite(matrix).all():
            raise InputError("it is a vector, or has values that are not finite")
        return matrix


def write_matrix(name: str | Path, matrix: Array, binary: bool = True) -> None:
    with open_output(str(name)) as stream:
        ObjectWriter(stream, binary).array(matrix)
