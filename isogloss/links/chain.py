"""Systems as chains of links, and a configuration as a tree of them.

A system's name is its links joined by `/`. A link's name is its kind and its settings joined by `-`,
first in order and then as `setting=value`: `sdc-13-20/ubm-512/ivector-200-start=random/lnorm/lda/ldc`.
The name is also the system's directory, so systems share whatever prefix they have in common.
"""

import dataclasses
import math
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from isogloss.errors import InputError
from isogloss.io.program import boolean
from isogloss.links import (
    adapted_scorers,
    classifiers,
    embeddings,
    frame_scorers,
    frame_transforms,
    front_ends,
    projections,
    speaker_back_ends,
    stanford_front_ends,
    voice,
    whisper,
)
from isogloss.links.base import Link, Role
from isogloss.links.external import external_kind

LINKS: dict[str, type[Link]] = {
    "fbank": front_ends.Filterbank,
    "mfcc": front_ends.Cepstra,
    "sdc": front_ends.ShiftedDeltaCepstra,
    "prosodic": front_ends.Prosodic,
    "mfcc39": stanford_front_ends.MfccSet,
    "plp39": stanford_front_ends.PlpSet,
    "mfcc_plp": stanford_front_ends.MfccAndPlp,
    "whisper": whisper.Whisper,
    "envelopes": voice.Envelopes,
    "voice": voice.Voice,
    "vtln": frame_transforms.VocalTractNormalisation,
    "cepstra": frame_transforms.ToCepstra,
    "with_pauses": frame_transforms.WithPauses,
    "cmn": frame_transforms.MeanNormalisation,
    "cmvn": frame_transforms.MeanVarianceNormalisation,
    "warp": frame_transforms.FeatureWarping,
    "deltas": frame_transforms.Deltas,
    "shifted_deltas": frame_transforms.ShiftedDeltas,
    "dct": frame_transforms.Trajectories,
    "frame_pca": frame_transforms.PrincipalComponents,
    "slow_whitening": frame_transforms.SlowWhitening,
    "ubm": embeddings.Ubm,
    "centroids": embeddings.Centroids,
    "residuals": embeddings.Residuals,
    "ivector": embeddings.Ivector,
    "supervector": embeddings.Supervector,
    "pool": embeddings.Pooling,
    "mean": embeddings.Mean,
    "vectors": embeddings.OwnVectors,
    "standardise": projections.Standardisation,
    "pca": projections.Pca,
    "lnorm": projections.LengthNormalisation,
    "lda": projections.Lda,
    "rlda": projections.RegularisedLda,
    "sda": projections.Sda,
    "sda_transductive": projections.TransductiveSda,
    "nca": projections.Nca,
    "nap": projections.Nap,
    "corpus_nap": projections.CorpusNap,
    "wccn": speaker_back_ends.Wccn,
    "ldc": classifiers.LdaClassifier,
    "qdc": classifiers.QdaClassifier,
    "svm": classifiers.Svm,
    "knn": classifiers.NearestNeighbours,
    "ridge": classifiers.Ridge,
    "logistic": classifiers.Logistic,
    "gaussian": speaker_back_ends.Gaussian,
    "cosine": speaker_back_ends.Cosine,
    "plda": speaker_back_ends.PldaScoring,
    "iterative_lda": classifiers.IterativeLda,
    "iterative_qda": classifiers.IterativeQda,
    "map": adapted_scorers.Map,
    "class_svm": adapted_scorers.ClassSvm,
    "gmm": frame_scorers.GmmPerClass,
    "forward_gmm": frame_scorers.ForwardSelection,
    "frame_svm": frame_scorers.FrameSvm,
    "networks": voice.FrameNetworks,
    "codebook": voice.Codebook,
    "pitch": voice.Pitch,
    "loop": voice.LoopBack,
}

_FOLLOWS: dict[Role, tuple[Role | None, ...]] = {
    Role.FRONT_END: (None,),
    Role.FRAME_TRANSFORM: (Role.FRONT_END, Role.FRAME_TRANSFORM),
    Role.UBM: (Role.FRONT_END, Role.FRAME_TRANSFORM),
    Role.EMBEDDING: (Role.UBM,),
    Role.PROJECTION: (Role.EMBEDDING, Role.PROJECTION),
    Role.CLASSIFIER: (Role.EMBEDDING, Role.PROJECTION),
    Role.FRAME_SCORER: (Role.FRONT_END, Role.FRAME_TRANSFORM),
}
_LARGEST_SETTING = 65536


def settings_of(kind: type[Link]) -> dict[str, Any]:
    """A kind of link's settings in order, with their defaults."""
    settings = sorted(dataclasses.fields(kind), key=lambda setting: bool(setting.kw_only))
    return {setting.name: setting.default for setting in settings if setting.init}


def _may_follow(kind: type[Link], previous: Link | None) -> bool:
    return (previous.role if previous else None) in (kind.follows or _FOLLOWS[kind.role])


def _setting(name: str, text: str, default: Any) -> Any:
    convert: Callable[[str], Any] = boolean if isinstance(default, bool) else type(default)
    try:
        value = convert(text)
    except ValueError:
        raise InputError(f"{name} should be a value such as {default}, not {text}") from None
    # A count may be 0 only where 0 is its default, and so has a meaning.
    lowest = 1 if convert is int and default else 0
    if convert in (int, float) and not (math.isfinite(value) and lowest <= value <= _LARGEST_SETTING):
        raise InputError(f"{name} should be from {lowest} to {_LARGEST_SETTING}, not {text}")
    return value


def parse_link(name: str) -> Link:
    kind, *words = name.split("-")
    if not re.fullmatch(r"[\w.=-]+", name, re.ASCII) or not (known := LINKS.get(kind) or external_kind(kind)):
        raise InputError(f"it is not a link; the kinds are {', '.join(LINKS)}")
    defaults = settings_of(known)
    given: dict[str, Any] = {}
    for place, word in enumerate(words):
        setting, text = word.split("=", 1) if "=" in word else (next(iter(list(defaults)[place:]), ""), word)
        if setting not in defaults or setting in given:
            raise InputError(f"'{word}' is not a further setting of {kind}, which has {', '.join(defaults) or 'none'}")
        given[setting] = _setting(setting, text, defaults[setting])
    link = known(**given)
    link.name = name
    return link


@dataclass(eq=False)
class Node:
    """A link in the tree. `name` is the chain from the front end to it."""

    link: Link
    name: str
    parent: "Node | None" = None
    children: list["Node"] = field(default_factory=list)

    @property
    def lineage(self) -> list["Node"]:
        return [*self.parent.lineage, self] if self.parent else [self]

    @property
    def transductive(self) -> bool:
        return any(node.link.transductive for node in self.lineage)

    @property
    def front_end(self) -> front_ends.FrontEnd | None:
        """A system on the user's own vectors has none."""
        return link if isinstance(link := self.lineage[0].link, front_ends.FrontEnd) else None

    def ancestor(self, role: Role) -> "Node":
        return next(node for node in self.lineage if node.link.role == role)

    def has(self, role: Role) -> bool:
        return any(node.link.role == role for node in self.lineage)

    @property
    def frames(self) -> "Node":
        """The last link of the chain that gives frames."""
        return [node for node in self.lineage if node.link.role <= Role.FRAME_TRANSFORM][-1]

    @property
    def reports_novelty(self) -> bool:
        """Whether it takes statistics under a UBM, which tell how unusual an utterance is."""
        return self.has(Role.UBM) and self.has(Role.EMBEDDING)

    def descendants(self) -> Iterator["Node"]:
        for child in self.children:
            yield child
            yield from child.descendants()


class Tree:
    """Chains, with each common prefix held once."""

    def __init__(self, chains: Iterable[str], rate: int) -> None:
        self.nodes: dict[str, Node] = {}
        self._rate = rate
        self.ends = [self.add(chain) for chain in chains]

    def add(self, chain: str) -> Node:
        if chain not in self.nodes:
            prefix, _, name = chain.rpartition("/")
            prefix = prefix or LINKS.get(name.partition("-")[0], Link).implied_front_end
            parent = self.add(prefix) if prefix else None
            try:
                link, previous = parse_link(name), parent.link if parent else None
                if not _may_follow(type(link), previous):
                    kinds = [kind for kind, known in LINKS.items() if _may_follow(known, previous)]
                    raise InputError(f"it cannot stand there; {', '.join(kinds) or 'nothing'} can")
                link.attach(previous, self._rate)
            except InputError as error:
                raise type(error)(f"'{name}' in the system {chain}: {error}") from None
            self.nodes[chain] = Node(link, chain, parent)
            if parent:
                parent.children.append(self.nodes[chain])
        return self.nodes[chain]

    def with_role(self, role: Role) -> list[Node]:
        return [node for node in self.nodes.values() if node.link.role == role]

    def first_frame_scorers(self) -> list[Node]:
        """Those that do not follow another."""
        return [node for node in self.with_role(Role.FRAME_SCORER) if node.lineage[-2].link.role != Role.FRAME_SCORER]


def families(nodes: Iterable[Node]) -> list[list[Node]]:
    """Siblings grouped so that each group can be fitted and applied together."""
    groups: dict[object, list[Node]] = {}
    for node in nodes:
        groups.setdefault((node.parent, type(node.link), node.link.family()), []).append(node)
    return list(groups.values())


def fit_family(family: list[Node], training: Any) -> None:
    type(family[0].link).fit_family([node.link for node in family], training)


def apply_family(family: list[Node], value: Any) -> list[Any]:
    return type(family[0].link).apply_family([node.link for node in family], value)


def apply_families(groups: Iterable[list[Node]], value: Any) -> dict[Node, Any]:
    return {node: output for family in groups for node, output in zip(family, apply_family(family, value), strict=True)}


def open_front_ends(nodes: Iterable[Node], encoders: Path) -> list[list[Node]]:
    """Their families, ready to apply."""
    groups = families(nodes)
    for family in groups:
        links: list[Any] = [node.link for node in family]
        links[0].open_family(links, encoders)
    return groups
