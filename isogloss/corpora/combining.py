"""Several corpora as one data directory, whose `spk2corpus` says where each speaker came from."""

import logging
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from isogloss.corpora.entries import check_labels, complete_genders, label, person
from isogloss.corpora.sheet import SUFFIXES
from isogloss.errors import InputError, some_of
from isogloss.io.data_dir import BY_SPEAKER, BY_UTTERANCE, DataDir
from isogloss.io.streams import files_named

log = logging.getLogger(__name__)

_CHANCE_OVERLAP = 0.03  # of the later corpus's speakers


def corpus_name(given: str) -> str:
    """That of its sheet or its folder."""
    path = Path(os.path.normpath(given))
    return (
        path.name if path.suffix.lower() not in SUFFIXES else path.parent.name if path.stem == "labels" else path.stem
    )


def _is_coincidence(shared: set[str], known: DataDir, new: DataDir) -> bool:
    """Corpora that number their speakers will share a few numbers. It must be few, and the audio must lie apart."""
    names = set(map(person, shared))
    homes = {corpus for speaker, corpus in known.spk2corpus.items() if person(speaker) in names}
    known = known.subset(key for key, each in known.utt2spk.items() if not homes or known.spk2corpus[each] in homes)
    folders = [
        {file.parent for location in data.wav.values() for file in files_named(location)} for data in (known, new)
    ]
    if not all(folders) or not all(map(str.isdecimal, shared)) or len(shared) > _CHANCE_OVERLAP * len(new.spk2utt()):
        return False
    one, other = (Path(os.path.commonpath([folder.absolute() for folder in each])) for each in folders)
    return not (one.is_relative_to(other) or other.is_relative_to(one))


def namesakes(known: DataDir, new: DataDir, both: str) -> set[str]:
    """The speakers of `new` who only share a name with one of `known`. Any who may be the same person are refused."""
    names = set(map(person, known.utt2spk.values()))
    shared = {speaker for speaker in new.utt2spk.values() if person(speaker) in names}
    if shared and not _is_coincidence(shared, known, new):
        raise InputError(
            f"these speakers are in both {both}: {some_of(sorted(shared))}. "
            "Remove them from one or, if they are different people, rename them"
        )
    if shared:
        log.warning("%s number some speakers alike; taken for different people: %s", both, some_of(sorted(shared)))
    return shared


def _renamed(data: DataDir, speakers: set[str], taken: DataDir, prefix: str) -> DataDir:
    """With a prefix on those speakers, on their utterances, and on any other name that is taken."""
    keys = {key for key, speaker in data.utt2spk.items() if speaker in speakers or key in taken.utt2spk}
    recordings = data.wav.keys() & taken.wav.keys() if data.segments else keys

    def moved(table: dict[str, str], chosen: set[str]) -> dict[str, str]:
        return {prefix * (key in chosen) + key: value for key, value in table.items()}

    data = replace(
        data,
        utt2spk={key: prefix * (speaker in speakers) + speaker for key, speaker in data.utt2spk.items()},
        segments={key: prefix * (line.split()[0] in recordings) + line for key, line in data.segments.items()},
        wav=moved(data.wav, recordings),
    )
    by_utterance = {name: moved(getattr(data, name), keys) for name in BY_UTTERANCE}
    by_speaker = {name: moved(getattr(data, name), speakers) for name in BY_SPEAKER}
    return replace(data, **by_utterance, **by_speaker)


def combined(paths: Sequence[str], parts: Sequence[DataDir], task: str) -> DataDir:
    names = [label(corpus_name(path)) for path in paths]
    repeats, whole = Counter(names), DataDir()
    has_segments = any(part.segments for part in parts)
    for number, (name, part) in enumerate(zip(names, parts, strict=True), 1):
        name += f"-{number}" * (repeats[name] > 1)
        if has_segments and not part.segments:
            part = replace(part, segments={key: f"{key} 0 -1" for key in part.wav})
        part = replace(part, spk2corpus=part.spk2corpus or dict.fromkeys(part.utt2spk.values(), name))
        part = _renamed(part, namesakes(whole, part, f"{name} and an earlier corpus"), whole, f"corpus{number}-")
        whole = DataDir(**{table: vars(whole)[table] | vars(part)[table] for table in vars(whole)})
    if whole.spk2fold and not all(part.spk2fold for part in parts):
        log.warning("only some of the corpora have folds, so all the speakers are dealt anew")
        whole.spk2fold = {}
    whole.spk2gender = complete_genders(whole.spk2gender, set(whole.utt2spk.values()))
    whole.text = {key: whole.text.get(key, "") for key in whole.utt2spk} if whole.text else {}
    check_labels(whole, task)
    return whole
