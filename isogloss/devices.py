"""Where the large matrix products run: in numpy, or in another library through the array API standard."""

import os
from functools import cache
from typing import Any

import numpy as np

from isogloss.arrays import Array, blocks
from isogloss.errors import InputError
from isogloss.extras import require_extra
from isogloss.installation import DEVICE_VARIABLE
from isogloss.parallel import for_each

DEVICES = ("cpu", "cuda", "torch-cpu")  # the last runs the GPU's code where there is no GPU
_SIDE_OF_TILE = 4096


class Device:
    """Any library of the standard, as `xp`, on one of its devices."""

    values_per_block = 1 << 24

    def __init__(self, xp: Any, place: Any) -> None:
        self.xp, self.place = xp, place

    def put(self, array: Array) -> Any:
        return self.xp.asarray(array, dtype=self.xp.float32, device=self.place, copy=True)

    def get(self, array: Any) -> Array:
        return np.asarray(array.cpu()) if hasattr(array, "cpu") else np.from_dlpack(array)

    def product(self, left: Any, right: Any, add_to: Any = None) -> Any:
        """`left @ right`, added in place to `add_to` if that is given."""
        if add_to is None:
            return left @ right
        add_to += left @ right
        return add_to

    def row_maxima(self, values: Any) -> Any:
        return self.xp.max(values, axis=1)

    def exponentials(self, exponents: Any, lowest: float) -> Any:
        """Of exponents that are 0 at most, and are raised to `lowest` at least. They may be overwritten."""
        return self.xp.exp(self.xp.clip(exponents, lowest, 0.0))


class Cpu(Device):
    """numpy, with the same operations in the forms that are fastest in it."""

    values_per_block = 1 << 18

    def put(self, array: Array) -> Array:
        return array

    def get(self, array: Array) -> Array:
        return array

    def product(self, left: Array, right: Array, add_to: Array | None = None) -> Array:
        """In tiles, on this job's threads and with no large temporary."""
        result = np.empty((len(left), right.shape[1]), np.float32) if add_to is None else add_to

        def tile(part: tuple[slice, slice]) -> None:
            rows, columns = part
            if add_to is None:
                np.matmul(left[rows], right[:, columns], out=result[rows, columns])
            else:
                result[rows, columns] += left[rows] @ right[:, columns]

        for_each(
            tile,
            [
                (rows, columns)
                for rows in blocks(len(left), _SIDE_OF_TILE)
                for columns in blocks(right.shape[1], _SIDE_OF_TILE)
            ],
        )
        return result

    def row_maxima(self, values: Array) -> Array:
        return values[np.arange(len(values)), values.argmax(axis=1)]

    def exponentials(self, exponents: Array, lowest: float) -> Array:
        return np.exp(exponents.clip(np.float32(lowest), np.float32(0), out=exponents), out=exponents)


CPU = Cpu(np, "cpu")


def device_name() -> str:
    return os.environ.get(DEVICE_VARIABLE) or "cpu"


def require_device(name: str) -> None:
    """Only looks for the libraries: on a cluster, the machine that starts a run need not have the GPU."""
    if name not in DEVICES:
        raise InputError(f"the device should be one of {', '.join(DEVICES)}, not {name}")
    if name != "cpu":
        require_extra("gpu", f"--device {name}")


@cache
def device_named(name: str) -> Device:
    require_device(name)
    if name == "cpu":
        return CPU
    import torch
    from array_api_compat import torch as xp

    if name == "cuda" and not torch.cuda.is_available():
        raise InputError(f"--device cuda needs an NVIDIA GPU, and PyTorch {torch.__version__} finds none: leave it out")
    return Device(xp, name.removeprefix("torch-"))


def current_device() -> Device:
    return device_named(device_name())
