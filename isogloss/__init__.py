"""Tell a speaker's accent and gender from audio, with Kaldi-style recipes.

`isogloss.load("exp/model").classify("someone.mp3")` is the interface for programs.
"""

import os
from typing import TYPE_CHECKING

from isogloss.errors import InputError

if TYPE_CHECKING:
    from isogloss.inference.model import Model

__all__ = ["InputError", "load"]
__version__ = "0.1.0"


def load(model: str | os.PathLike[str]) -> "Model":
    """The model that a recipe left in `exp/model`, or "accent" or "gender" for one that is shipped."""
    from isogloss.inference.storage import load  # late, so that importing the package costs nothing

    return load(model)
