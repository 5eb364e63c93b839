"""A configuration's systems, as the work that they share. Steps read this, and queue a job for each line."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from isogloss.errors import InputError
from isogloss.links.base import Role
from isogloss.links.chain import Node, Tree, families
from isogloss.links.frame_transforms import VocalTractNormalisation
from isogloss.links.front_ends import BeyondBandwidthError


def systems_within(systems: Iterable[str], rate: int) -> list[str]:
    """The systems, sorted, without those whose front end reaches above the audio."""
    tree, kept, beyond = Tree([], rate), [], None
    for name in sorted(set(systems)):
        try:
            kept.append(tree.add(name))
        except BeyondBandwidthError as error:
            beyond = error
    if unfinished := [node.name for node in kept if node.link.role < Role.CLASSIFIER]:
        raise InputError(f"the system {unfinished[0]} should end in a classifier, such as ldc or ridge")
    if all(node.transductive for node in kept):
        raise beyond or InputError("the configuration has no system that can join the fusion: set systems=(...)")
    return [node.name for node in kept]


def _grouped(nodes: Iterable[Node], key: Callable[[Node], object]) -> list[list[Node]]:
    groups = defaultdict(list)
    for node in nodes:
        groups[key(node)].append(node)
    return list(groups.values())


def grid(tree: Tree, one_split: bool) -> Iterator[tuple[str, int, Sequence[Node]]]:
    """Each kind of work, the round in which it can be done, and the chains that one job serves."""
    front_ends = tree.with_role(Role.FRONT_END)
    pretrained = [node for node in front_ends if node.front_end and node.front_end.pretrained]
    yield "front-ends", 1, [node for node in front_ends if node not in pretrained]
    # An encoder has jobs of its own, so that a change to the quick front ends does not run it again.
    yield from (
        ("encoder", 1, own) for own in _grouped(pretrained, lambda node: node.front_end and node.front_end.pretrained)
    )
    if any(node.link.gendered for node in tree.ends):
        yield "genders", 1, []
    for family in families(node for node in tree.with_role(Role.FRAME_TRANSFORM) if node.link.files):
        depth = sum(bool(node.link.files) for node in family[0].lineage)
        yield "transforms", 2 * depth, family
        yield from (
            ("warps", 2 * depth + 1, [node]) for node in family if isinstance(node.link, VocalTractNormalisation)
        )
    yield from (("ubms", 1, family) for family in families(tree.with_role(Role.UBM)))
    computed = [node for node in tree.with_role(Role.EMBEDDING) if node.parent]
    for own in _grouped(computed, lambda node: node.parent if node.has(Role.UBM) else node):
        narrow = [node for node in own if not node.link.is_wide]
        yield from [("embeddings", 1, narrow)] * bool(narrow)
        yield "all-embeddings", 1, own
    # Back ends are quick, so one job serves all of a front end's, unless that would leave cores idle.
    for own in _grouped(
        tree.with_role(Role.CLASSIFIER),
        lambda node: node.ancestor(Role.EMBEDDING).parent if one_split else node.lineage[0],
    ):
        yield "wide-" * any(node.ancestor(Role.EMBEDDING).link.is_wide for node in own) + "back-ends", 1, own
    for family in families(tree.first_frame_scorers()):
        yield "back-ends", 1, [node for first in family for node in (first, *first.descendants())]


def format_grid(tree: Tree, one_split: bool = False) -> str:
    return "".join(
        " ".join([kind, str(number), *(node.name for node in nodes)]) + "\n"
        for kind, number, nodes in grid(tree, one_split)
    )
