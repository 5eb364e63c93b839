"""A recogniser experiment's speakers: those to test, and those to adapt each accent's model on."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

from isogloss.asr.conditions import STANDARD_ACCENT, model_name
from isogloss.asr.routing import folder_name
from isogloss.asr.words import spoken_words
from isogloss.corpora.entries import label
from isogloss.errors import InputError, some_of
from isogloss.evaluation.folds import shuffled
from isogloss.io.data_dir import DataDir
from isogloss.io.files import update_text
from isogloss.stages.inventory import Inventory
from isogloss.stages.preparation import usable_data

_STANDARD_ACCENTS = ("sse", "usa")


def _by_accent(data: DataDir, seed: int) -> dict[str, list[str]]:
    speakers, accents = defaultdict(list), data.spk2lang()
    for speaker in shuffled(accents, f"recognition {seed}"):
        speakers[accents[speaker]].append(speaker)
    return dict(sorted(speakers.items()))


def _of_speakers(data: DataDir, speakers: set[str]) -> DataDir:
    return data.subset(utterance for utterance, speaker in data.utt2spk.items() if speaker in speakers)


def _transcribed(inventory: Inventory) -> DataDir:
    data = usable_data(inventory)
    data.text = {utterance: spoken_words(data.text.get(utterance, "")) for utterance in data.utt2spk}
    if missing := [utterance for utterance, text in data.text.items() if not text]:
        raise InputError(
            f"there is no transcript of {some_of(missing)}: give each recording a text column, a line in a Kaldi "
            "text file, or a .txt file of the same name"
        )
    return data


def _joined(parts: Sequence[DataDir]) -> DataDir:
    if repeated := [
        name for name, count in Counter(name for part in parts for name in part.spk2utt()).items() if count > 1
    ]:
        raise InputError(f"these speakers are in more than one test corpus: {some_of(repeated)}")
    test = DataDir()
    for table in (table.name for table in fields(DataDir) if table.name != "spk2gender"):
        setattr(test, table, {key: value for part in parts for key, value in getattr(part, table).items()})
    if test.segments and test.segments.keys() != test.utt2spk.keys():
        raise InputError("some test corpora have segments and others do not: test on one kind at a time")
    return test


def set_aside_speakers(
    inventory: Inventory, tests: Sequence[Inventory], wanted: int, fewest: int, seed: int
) -> tuple[DataDir, DataDir]:
    """The training speakers and the test speakers, parted before anything is learnt."""
    corpus, held = _transcribed(inventory), set[str]()
    if tests:
        test = _joined(list(map(_transcribed, tests)))
        test = test.subset(key for key, accent in test.utt2lang.items() if accent in corpus.classes())
    else:
        held = {speaker for speaker, fold in corpus.spk2fold.items() if fold == "test"}
        held = held or {speaker for own in _by_accent(corpus, seed).values() for speaker in own[:wanted]}
        test = _of_speakers(corpus, held)
    train = _of_speakers(corpus, set(corpus.utt2spk.values()) - held)
    sizes = train.speakers_by_class()
    if small := [f"{accent} ({sizes[accent]})" for accent in corpus.classes() if sizes[accent] < fewest]:
        raise InputError(
            f"each accent needs {fewest} speakers besides those tested, and these have fewer: {some_of(small)}. "
            "Lower --test-speakers, or choose accents with --classes"
        )
    train.spk2fold = test.spk2fold = {}
    return train, test


def write_parts(train: DataDir, test: DataDir, directory: Path, most: int, standard: str, seed: int) -> None:
    """Accents get equal numbers of speakers, where the corpus allows, so that no model gains from more speech."""
    sizes = train.speakers_by_class()
    if standard and label(standard) not in sizes:
        raise InputError(f"--standard-accent should be one of {some_of(sorted(sizes), 30)}, not {standard}")
    usual = next((name for name in _STANDARD_ACCENTS if name in sizes), max(sorted(sizes), key=sizes.__getitem__))
    update_text(directory / STANDARD_ACCENT, f"{label(standard) or usual}\n")
    update_text(directory / "accents.txt", "".join(f"{model_name(accent)}\n" for accent in sorted(sizes)))
    train.write(directory / "train")
    test.write(directory / "test")
    for accent, speakers in _by_accent(train, seed).items():
        _of_speakers(train, set(speakers[:most])).write(directory / model_name(accent))
    for speaker, utterances in test.spk2utt().items():  # a decoder is given neither their words nor their accent
        own = test.audio_only(utterances)
        own.utt2spk = dict.fromkeys(utterances, speaker)
        own.write(directory / "speakers" / folder_name(speaker))
