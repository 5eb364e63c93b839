"""Dealing speakers into folds, and the splits that keep each test fold out of all that predicts it."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from urllib.parse import quote

from isogloss.errors import InputError, some_of
from isogloss.io.data_dir import DataDir

ALL = "all"
WITHOUT = "without-"  # starts the name of a fold that is a corpus
MOST_FOLDS = 20
_INNER_FOLDS = 3
_MOST_FOLDS_TO_PAIR = 5


@dataclass(frozen=True)
class Split:
    """The speakers that a model trains on, and those it is asked about."""

    name: str
    train: frozenset[str]
    scored: frozenset[str]


@dataclass(frozen=True)
class HeldOut:
    """Some speakers, and the split whose models score them."""

    split: Split
    speakers: frozenset[str]


@dataclass(frozen=True)
class Fold:
    """One test fold. Its fusion members are chosen on `inner`, whose models saw neither it nor the speaker scored."""

    name: str
    test: HeldOut
    inner: tuple[HeldOut, ...]


def shuffled(speakers: Iterable[str], seed: object) -> list[str]:
    """A random order in which no speaker's place depends on who else is there."""
    return sorted(speakers, key=lambda speaker: hashlib.sha256(f"{seed} {speaker}".encode()).digest())


def deal(
    labels: Mapping[str, str],
    kinds: Mapping[str, str],
    folds: int,
    seed: int,
    groups: Mapping[str, str] | None = None,
) -> dict[str, str]:
    """Each speaker's fold, from "1". Every class, and each kind of speaker within it, is spread as evenly as can be.

    Speakers with the same value in `groups` get the same fold.
    """
    order = sorted(shuffled(labels, seed), key=lambda speaker: (labels[speaker], kinds.get(speaker, "")))
    if not groups:
        return {speaker: str(turn % folds + 1) for turn, speaker in enumerate(order)}
    members, dealt = defaultdict(list), dict[str, str]()
    for speaker in order:
        members[groups.get(speaker, speaker)].append(speaker)
    sizes, held = Counter(labels.values()), [Counter[str]() for _ in range(folds)]
    for speakers in sorted(members.values(), key=len, reverse=True):
        own = Counter(labels[speaker] for speaker in speakers)
        crowding = [(sum(own[label] * each[label] / sizes[label] ** 2 for label in own), each.total()) for each in held]
        held[fold := crowding.index(min(crowding))].update(own)
        dealt |= dict.fromkeys(speakers, str(fold + 1))
    return dealt


def check_class_sizes(sizes: Mapping[str, int], needed: int) -> None:
    """From each class's number of speakers."""
    if len(sizes) < 2:
        raise InputError(f"there is only one class ({some_of(sizes)}): telling classes apart needs two or more")
    if small := [f"{label} ({size})" for label, size in sorted(sizes.items()) if size < needed]:
        raise InputError(
            f"each class needs {needed} speakers or more, so that every fold has one, and these have fewer: "
            f"{some_of(small)}. Add speakers, merge those classes, or name the others with --classes"
        )


def _dealt_within(outer: Split, data: DataDir, seed: int) -> tuple[HeldOut, ...]:
    labels = {speaker: label for speaker, label in data.spk2lang().items() if speaker in outer.train}
    inner = deal(labels, {}, _INNER_FOLDS, seed, data.spk2group)
    held = {part: frozenset(each for each in inner if inner[each] == part) for part in sorted(set(inner.values()))}
    return tuple(HeldOut(Split(f"{outer.name}-inner{part}", outer.train - out, out), out) for part, out in held.items())


def _common_classes(data: DataDir, speakers: set[str]) -> set[str]:
    sizes = data.subset(key for key, speaker in data.utt2spk.items() if speaker in speakers).speakers_by_class()
    return {label for label, size in sizes.items() if size >= _INNER_FOLDS}


def corpus_folds(data: DataDir, seed: int) -> list[Fold]:
    """Each corpus is tested in turn, in those of its classes that the others can teach."""
    found = []
    for corpus in sorted(set(data.spk2corpus.values())):
        own = {speaker for speaker, name in data.spk2corpus.items() if name == corpus}
        groups = {data.spk2group.get(speaker, speaker) for speaker in own}
        others = {each for each in data.spk2corpus if data.spk2group.get(each, each) not in groups}
        taught = _common_classes(data, others)
        untaught = {data.utt2spk[key] for key, label in data.utt2lang.items() if label not in taught}
        outer = Split(WITHOUT + quote(corpus, safe=""), frozenset(others - untaught), frozenset(own - untaught))
        # A class with a speaker or two would count as much as any other in the balanced accuracy.
        common, labels = _common_classes(data, own), data.spk2lang()
        tested = frozenset(speaker for speaker in outer.scored if labels[speaker] in common)
        if outer.scored and len(taught) > 1:
            found.append(Fold(outer.name, HeldOut(outer, tested or outer.scored), _dealt_within(outer, data, seed)))
    return found


def folds_of(data: DataDir, seed: int) -> list[Fold]:
    """Each fold is tested in turn. If there are folds named `train` and `test`, only `test` is tested."""
    spk2fold = data.spk2fold
    folds = sorted(set(spk2fold.values()), key=lambda fold: (len(fold), fold))
    if not 2 <= len(folds) <= MOST_FOLDS:
        raise InputError(f"there should be 2 to {MOST_FOLDS} folds, and there are {len(folds)}: {some_of(folds)}")
    members = {fold: frozenset(speaker for speaker in spk2fold if spk2fold[speaker] == fold) for fold in folds}
    everyone = frozenset(spk2fold)
    one_test = {"train", "test"} <= set(folds)

    def without(*left_out: str) -> Split:
        kept = [fold for fold in folds if fold not in left_out]
        train = frozenset().union(*(members[fold] for fold in kept))
        return Split("folds-" + "+".join(quote(fold, safe="") for fold in kept), train, everyone - train)

    found = []
    for fold in ["test"] if one_test else folds:
        outer = without(fold)
        if 3 <= len(folds) <= _MOST_FOLDS_TO_PAIR and not one_test:
            # Leaving out two folds serves for choosing the members of either.
            inner = tuple(HeldOut(without(fold, other), members[other]) for other in folds if other != fold)
        else:
            inner = _dealt_within(outer, data, seed)
        found.append(Fold(f"fold-{quote(fold, safe='')}", HeldOut(outer, members[fold]), inner))
    return found
