"""Applying fitted systems. Scoring a fold and classifying a recording are both this one walk."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from isogloss.links.base import Role
from isogloss.links.chain import Node, apply_family, families


def _applied(family: list[Node], batch: Any) -> Iterable[Any]:
    """Each link's output for a batch of utterances. Links on recordings or frames take one utterance at a time."""
    role = family[0].link.role
    if role == Role.UBM and all(child.link.role == Role.FRAME_SCORER for node in family for child in node.children):
        return [None] * len(family)  # nothing needs its statistics
    if role <= Role.FRAME_TRANSFORM or role == Role.FRAME_SCORER:
        return zip(*(apply_family(family, utterance) for utterance in batch), strict=True)
    return apply_family(family, batch)


def walk(nodes: Iterable[Node], batch: Any) -> Iterator[tuple[Node, Any]]:
    """From the batch that enters some siblings, the scores of every system below them, and each UBM's novelty.

    It goes depth first, so that little is in memory at once.
    """
    for family in families(nodes):
        for node, output in zip(family, _applied(family, batch), strict=True):
            if node.link.role >= Role.CLASSIFIER:
                yield node, np.asarray(output, np.float32)
            elif node.link.role == Role.UBM and output is not None:
                yield node, output.novelty()[:, None]
            takes_frames = node.link.role >= Role.UBM
            scorers = [child for child in node.children if takes_frames and child.link.role == Role.FRAME_SCORER]
            yield from walk(scorers, batch)
            yield from walk([child for child in node.children if child not in scorers], output)
