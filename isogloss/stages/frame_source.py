"""How later stages read the frames of stage 1."""

import copy
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import numpy as np

from isogloss.errors import InputError
from isogloss.io.speech_frames import speech_mask
from isogloss.io.tables import checked, open_table
from isogloss.io.text_tables import read_pairs
from isogloss.links.base import Frames
from isogloss.links.chain import Node
from isogloss.links.frame_transforms import VocalTractNormalisation
from isogloss.parallel import ordered_map
from isogloss.stages.utterances import Models, Utterances

Result = TypeVar("Result")


class FrameSource:
    """Utterances' frames as they leave `node`. They are read and transformed on each pass, so none stay in memory."""

    def __init__(self, utterances: Utterances, models: Models, node: Node) -> None:
        first, *self._transforms = node.frames.lineage
        folders = [folder / first.name for folder in utterances.feature_folders]
        self._folder, self.keys = folders[0], utterances.keys
        self._warps = {
            each: read_pairs(models.warps(each, utterances.tag))
            for each in self._transforms
            if isinstance(each.link, VocalTractNormalisation)
        }
        assert first.front_end
        self._tables: dict[str, Any] = {
            name: ChainMap(*(open_table(f"scp:{folder / name}.scp") for folder in folders))  # type: ignore[arg-type]
            for name in first.front_end.tables
        }

    def subset(self, places: Iterable[int]) -> "FrameSource":
        other = copy.copy(self)
        other.keys = [self.keys[place] for place in places]
        return other

    def spread(self, most: int) -> "FrameSource":
        """Up to `most` of the utterances, evenly spaced."""
        return self.subset(range(0, len(self), 1 + (len(self) - 1) // most))

    def map(self, function: Callable[[Frames], Result]) -> Iterator[Result]:
        """`function` of each utterance, on the thread that read it."""
        return ordered_map(lambda key: function(self._frames(key)), self.keys)

    def _frames(self, key: str) -> Frames:
        features, vad, *others = self._tables.values()
        if key not in features:
            raise InputError(f"{self._folder / 'feats.scp'} lacks {key}: add it, or run again with --stage 1")
        values = checked(key, features[key], 2).astype(np.float32, copy=False)
        frames = Frames(values, speech_mask(key, values, vad), *(table[key] for table in others))
        if not frames.speech.any():
            raise InputError(f"{self._folder / 'vad.scp'} gives {key} no speech: mend it, or run again with --stage 1")
        for node in self._transforms:
            link: Any = node.link
            frames = link.apply(frames, int(self._warps[node][key])) if node in self._warps else link.apply(frames)
        return frames

    def __len__(self) -> int:
        return len(self.keys)

    def __iter__(self) -> Iterator[Frames]:
        return ordered_map(self._frames, self.keys)
