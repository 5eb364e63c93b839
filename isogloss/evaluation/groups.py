"""Speakers who share a recording share its room and microphone, and so belong in one fold."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable

from isogloss.errors import InputError, some_of
from isogloss.evaluation.folds import deal
from isogloss.io.data_dir import DataDir


def _shared_recordings(data: DataDir) -> dict[str, set[str]]:
    speakers = defaultdict(set)
    for utterance, speaker in data.utt2spk.items():
        speakers[data.wav[data.segment(utterance).recording]].add(speaker)
    return {location: own for location, own in speakers.items() if len(own) > 1}


def _joined(sets: Iterable[set[str]]) -> dict[str, str]:
    """For each speaker, the first of all those that the sets link them with."""
    groups: dict[str, set[str]] = {}
    for speakers in sets:
        *smaller, largest = sorted(
            {id(group): group for group in (groups.get(each, {each}) for each in speakers)}.values(), key=len
        ) or [set()]
        largest.update(*smaller)
        groups |= {speaker: largest for group in (*smaller, speakers) for speaker in group}
    firsts = {id(group): min(group) for group in {id(group): group for group in groups.values()}.values()}
    return {speaker: firsts[id(group)] for speaker, group in groups.items()}


def _every_class_is_spread(labels: dict[str, str], spk2fold: dict[str, str], folds: int) -> bool:
    spread = Counter(label for label, _ in {(labels[speaker], fold) for speaker, fold in spk2fold.items()})
    return min(spread.values()) >= min(folds, 3) and len(set(spk2fold.values())) == folds


def assign_folds(data: DataDir, folds: int, seed: int) -> list[str]:
    """Sets `spk2group`, and `spk2fold` if there is none. Returns the recordings that still lie in several folds."""
    shared, labels = _shared_recordings(data), data.spk2lang()
    appearances = Counter(speaker for speakers in shared.values() for speaker in speakers)
    # With Kaldi's convention for unknown speakers, a recording's segments may well be one person.
    is_unknown = all(utterance == speaker for utterance, speaker in data.utt2spk.items())
    is_dealt = not data.spk2fold
    kinds = {each: data.spk2corpus.get(each, "") + data.spk2gender.get(each, "") for each in labels}
    # An interviewer links everyone. If no dealing serves, those who appear most often stop counting as links.
    for most in (math.inf,) if is_unknown else (math.inf, 8, 4, 2, 1, 0):
        data.spk2group = _joined(
            {each for each in speakers if appearances[each] <= most} for speakers in shared.values()
        )
        if is_dealt:
            data.spk2fold = deal(labels, kinds, folds, seed, data.spk2group)
            if not data.spk2group or _every_class_is_spread(labels, data.spk2fold, folds):
                break
        elif len(set(data.spk2group.values())) == len(
            {(group, data.spk2fold[each]) for each, group in data.spk2group.items()}
        ):
            break
    else:
        raise InputError(
            "the speakers are unknown, so each recording must lie in one fold, and "
            + (f"some class has too few recordings for {folds} folds" if is_dealt else "spk2fold divides some")
            + f" (of {some_of(sorted(shared), 3)}). Name the speakers in utt2spk, or "
            + ("add recordings" if is_dealt else "remove spk2fold")
        )
    return sorted(name for name, speakers in shared.items() if len({data.spk2fold[each] for each in speakers}) > 1)
