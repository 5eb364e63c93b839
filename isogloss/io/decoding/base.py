"""What either decoder gives."""

from collections.abc import Iterable
from dataclasses import dataclass

from isogloss.arrays import Array

CUT_SHORT = "is cut short, or its header is wrong"
DAMAGED = "has parts that cannot be decoded"


@dataclass
class Decoding:
    codec: str
    rate: int
    blocks: Iterable[Array]  # each is (samples, channels), integers or floats
    promised: int = 0  # the samples that the file says it has; never an estimate
    fault: str = ""  # known only once the blocks have been read
