"""One vector for an utterance, from somewhere within a model."""

from typing import Any

from isogloss.arrays import Array
from isogloss.errors import InputError, some_of
from isogloss.features.recording import Recording
from isogloss.links.base import Role
from isogloss.links.chain import Node, Tree, apply_family
from isogloss.links.embeddings import Pooling


def vector_link(tree: Tree, name: str) -> Node:
    """By default the first embedding that is not wide. A model with none has its front end's frames pooled."""
    choices = [node for node in tree.nodes.values() if node.link.role in (Role.EMBEDDING, Role.PROJECTION)]
    if not name:
        return min(tree.with_role(Role.EMBEDDING) or tree.with_role(Role.FRONT_END), key=lambda node: node.link.is_wide)
    if tree.nodes.get(name) not in choices:
        names = some_of([each.name for each in choices], 40) or "only its default"
        raise InputError(f"the model has no vectors called {name}; it has {names}")
    return tree.nodes[name]


def vector(node: Node, recording: Recording) -> Array:
    value: Any = [apply_family(node.lineage[:1], recording)[0]]
    for link in (each.link for each in node.lineage[1:]):
        value = [link.apply(value[0])] if link.role == Role.FRAME_TRANSFORM else link.apply(value)
    return (Pooling().apply(value) if node.link.role == Role.FRONT_END else value)[0].astype("float32")
