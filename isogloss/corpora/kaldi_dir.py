"""A user's own Kaldi data directory, repaired in memory where the repair is not in doubt."""

import logging
import os
import shlex
from pathlib import Path

from isogloss.corpora.entries import check_labels, complete_genders, fold_name, gender, label, one_each, word
from isogloss.errors import InputError, some_of
from isogloss.io.data_dir import DataDir, word_faults
from isogloss.io.streams import command_words, is_pipe, split_offset
from isogloss.io.text_tables import read_pairs

log = logging.getLogger(__name__)

AUDIO_ROOT_VARIABLE = "ISOGLOSS_AUDIO_ROOT"
WITHOUT_AUDIO_VARIABLE = "ISOGLOSS_WITHOUT_AUDIO"  # a recipe sets it if all its systems read --vectors


def _anchored(location: str, bases: list[Path]) -> str:
    """A `wav.scp` value that works from any directory. Kaldi's start at their recipe, usually above them."""
    if is_pipe(location):
        relative = [part for part in command_words(location) if not os.path.isabs(part)]
        base = next((base for base in bases if any(os.path.isfile(base / part) for part in relative)), None)
        return f"cd {shlex.quote(str(base))} && {location}" if base else location
    if len(location) > 2 and location[0] == location[-1] and location[0] in "'\"":
        location = location[1:-1]
    location = os.path.expanduser(location)
    base = next((base for base in bases if os.path.exists(base / split_offset(location)[0])), bases[0])
    return str(base / location)


def anchored(wav: dict[str, str], directory: Path) -> dict[str, str]:
    home = directory.resolve()
    bases = [Path(os.environ.get(AUDIO_ROOT_VARIABLE, "")).absolute(), *list(home.parents)[:3][::-1], home]
    return {key: _anchored(location, bases) for key, location in wav.items()}


def _speakers(directory: Path, data: DataDir) -> dict[str, str]:
    if data.utt2spk or not (directory / "spk2utt").exists():
        return data.utt2spk
    pairs = (
        (utterance, speaker)
        for speaker, line in read_pairs(directory / "spk2utt").items()
        for utterance in line.split()
    )
    return one_each(pairs, "line of spk2utt", "List each utterance under one speaker")


def read(directory: Path, task: str) -> DataDir:
    data = DataDir.read(directory)
    data.utt2spk = _speakers(directory, data)
    if not data.wav and os.environ.get(WITHOUT_AUDIO_VARIABLE):  # each recording still needs a place of its own
        recordings = data.by_recording() if data.segments else data.utt2spk
        data.wav = {key: str(directory.absolute() / "no-audio" / key) for key in recordings}
    labels = ("utt2lang", f"utterance {task}")
    if task not in ("accent", "gender") and (own := directory / f"utt2{task}").exists():
        labels, data.utt2lang = (own.name, labels[1]), read_pairs(own)
    elif task == "gender":
        labels, known = (
            ("spk2gender", "speaker m"),
            {speaker: gender(value) for speaker, value in data.spk2gender.items()},
        )
        data.utt2lang = {key: known[speaker] for key, speaker in data.utt2spk.items() if known.get(speaker)}
    for name, table, line in (
        ("wav.scp", data.wav, "utterance path"),
        ("utt2spk", data.utt2spk, "utterance speaker"),
        (labels[0], data.utt2lang, labels[1]),
    ):
        if not table:
            raise InputError(f"{directory / name} is missing or empty: write it, with a line of '{line}' for each")
    for fault in word_faults(str(directory / "utt2spk"), data.utt2spk):
        raise InputError(fault)
    heard = (
        {key for key in data.segments if data.segment(key).recording in data.wav} if data.segments else data.wav.keys()
    )
    complete = heard & data.utt2spk.keys() & data.utt2lang.keys()
    if not complete:
        raise InputError(
            f"no utterance of {directory} is in all of wav.scp, utt2spk and {labels[0]}: give them the same keys"
        )
    if partial := (set(data.segments or data.wav) | data.utt2spk.keys() | data.utt2lang.keys()) - complete:
        log.warning("leaving out utterances that lack audio, a speaker or a label: %s", some_of(sorted(partial)))
    data.utt2spk = {key: word(speaker) for key, speaker in data.utt2spk.items()}
    data.spk2gender = {word(speaker): gender(value) for speaker, value in data.spk2gender.items() if gender(value)}
    data.spk2fold = {word(speaker): fold_name(value) for speaker, value in data.spk2fold.items()}
    data.spk2corpus = {word(speaker): label(value) for speaker, value in data.spk2corpus.items()}
    data = data.subset(complete)
    data.wav, data.spk2group = anchored(data.wav, directory), {}
    data.utt2lang = {key: label(accent) for key, accent in data.utt2lang.items()}
    data.spk2gender = complete_genders(data.spk2gender, set(data.utt2spk.values()))
    data.text = {key: " ".join(data.text.get(key, "").split()) for key in data.utt2spk} if data.text else {}
    check_labels(data, task)
    return data


def read_train_and_test(directory: Path, task: str) -> DataDir:
    """`train/` and `test/` side by side, as one corpus whose folds are those two."""
    train, test = read(directory / "train", task), read(directory / "test", task)
    parts = {"train": train, "test": test}
    folds = one_each(
        ((speaker, name) for name, part in parts.items() for speaker in part.utt2spk.values()),
        "of train and test",
        "Keep each in one",
    )
    if shared := (train.utt2spk.keys() & test.utt2spk.keys()) | {
        key for key in train.wav.keys() & test.wav.keys() if train.wav[key] != test.wav[key]
    }:
        raise InputError(
            f"train and test use the same names for different audio: {some_of(sorted(shared))}. Rename one side's"
        )
    if train.segments or test.segments:
        for part in parts.values():
            part.segments = part.segments or {key: f"{key} 0 -1" for key in part.wav}
    data = DataDir(**{name: vars(train)[name] | vars(test)[name] for name in vars(train)} | {"spk2fold": folds})
    data.spk2gender = complete_genders(data.spk2gender, set(folds))
    check_labels(data, task)
    return data
