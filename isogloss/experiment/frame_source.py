"""How later stages read the frames of stage 1."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from isogloss.errors import InputError
from isogloss.experiment.features import front_end
from isogloss.experiment.layout import SplitDir
from isogloss.kaldi.tables import checked, open_table
from isogloss.kaldi.text_tables import read_pairs
from isogloss.kaldi.voiced import speech_mask
from isogloss.links.base import Frames
from isogloss.links.chain import Node
from isogloss.links.frame_transforms import VocalTractNormalisation
from isogloss.parallel import ordered_map

Result = TypeVar("Result")


def warping(nodes: Iterable[Node]) -> list[Node]:
    return [node for node in nodes if isinstance(node.link, VocalTractNormalisation)]


class FrameSource:
    """Pieces' frames as they leave `node`. They are read and transformed on each pass, so none stay in memory."""

    def __init__(self, split: SplitDir, view: str, node: Node, keys: Sequence[str]) -> None:
        first, *self._transforms = node.frames.lineage
        self._folder = split.layout.features(view, first.name)
        self._warps = {each: read_pairs(split.warps(each, view)) for each in warping(self._transforms)}
        self._features, self._vad, *self._pitch = (
            open_table(f"scp:{self._folder / table}.scp") for table in front_end(first).tables
        )
        self._keys = keys

    def subset(self, places: Iterable[int]) -> "FrameSource":
        other = copy.copy(self)
        other._keys = [self._keys[place] for place in places]
        return other

    def spread(self, most: int) -> "FrameSource":
        """Up to `most` of the pieces, evenly spaced."""
        return self.subset(range(0, len(self), 1 + (len(self) - 1) // most))

    def map(self, function: Callable[[Frames], Result]) -> Iterator[Result]:
        """`function` of each piece, on the thread that read it."""
        return ordered_map(lambda key: function(self._frames(key)), self._keys)

    def _frames(self, key: str) -> Frames:
        if key not in self._features:
            raise InputError(f"{self._folder / 'feats.scp'} lacks {key}: add it, or run again with --stage 1")
        values = checked(key, self._features[key], 2).astype(np.float32, copy=False)
        frames = Frames(values, speech_mask(key, values, self._vad), *(table[key] for table in self._pitch))
        if not frames.speech.any():
            raise InputError(f"{self._folder / 'vad.scp'} gives {key} no speech: mend it, or run again with --stage 1")
        for node in self._transforms:
            link: Any = node.link
            frames = link.apply(frames, int(self._warps[node][key])) if node in self._warps else link.apply(frames)
        return frames

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[Frames]:
        return ordered_map(self._frames, self._keys)
