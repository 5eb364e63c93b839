"""A recogniser experiment: its settings, its speakers, and the model that each condition gives each of them."""

import logging
from collections import Counter, defaultdict
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from isogloss.asr.routing import DECISIONS, UNSURE, folder_name
from isogloss.asr.words import spoken_words
from isogloss.errors import InputError, some_of
from isogloss.evaluation.folds import shuffled
from isogloss.experiment.inventory import read_inventory
from isogloss.experiment.layout import Layout
from isogloss.experiment.preparation import usable_data
from isogloss.experiment.settings import CommonSettings
from isogloss.kaldi.data_dir import DataDir
from isogloss.kaldi.text_tables import read_pairs

log = logging.getLogger(__name__)

_STANDARD_ACCENTS = ("sse", "usa")


@dataclass(frozen=True)
class AsrSettings(CommonSettings):
    task: ClassVar[str] = "recognition"
    test_speakers: int
    adapt_speakers: int
    standard_accent: str
    seconds: list[int]
    min_probability: float


@dataclass(frozen=True)
class Condition:
    name: str
    meaning: str
    accents: dict[str, str]  # for each test speaker, whose model; UNSURE is the unadapted one
    to_speaker: bool = False


def _by_accent(data: DataDir, seed: int) -> dict[str, list[str]]:
    speakers, accents = defaultdict(list), data.spk2lang()
    for speaker in shuffled(accents, f"recognition {seed}"):
        speakers[accents[speaker]].append(speaker)
    return dict(sorted(speakers.items()))


def _of_speakers(data: DataDir, speakers: set[str]) -> DataDir:
    return data.subset(utterance for utterance, speaker in data.utt2spk.items() if speaker in speakers)


def _transcribed(layout: Layout) -> DataDir:
    data = usable_data(layout, read_inventory(layout.inventory))
    data.text = {utterance: spoken_words(data.text.get(utterance, "")) for utterance in data.utt2spk}
    if missing := [utterance for utterance, text in data.text.items() if not text]:
        raise InputError(
            f"there is no transcript of {some_of(missing)}: give each recording a text column, a line in a Kaldi "
            "text file, or a .txt file of the same name"
        )
    return data


class AsrExperiment:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.settings = AsrSettings.read(layout.settings)
        self.train_data, self.test_data = layout.data / "train", layout.data / "test"
        self.accent_model = layout.root / "accent" / "model"
        self.test_layouts = [layout.test(number + 1) for number in range(len(self.settings.test_corpora))]

    def prepare(self) -> None:
        """Sets the test speakers aside, before anything is learnt."""
        corpus, wanted = _transcribed(self.layout), self.settings.test_speakers
        if self.test_layouts:
            parts, test, held = list(map(_transcribed, self.test_layouts)), DataDir(), set()
            if repeated := [
                name for name, count in Counter(name for part in parts for name in part.spk2utt()).items() if count > 1
            ]:
                raise InputError(f"these speakers are in more than one test corpus: {some_of(repeated)}")
            for table in (table.name for table in fields(DataDir) if table.name != "spk2gender"):
                setattr(test, table, {key: value for part in parts for key, value in getattr(part, table).items()})
            if test.segments and test.segments.keys() != test.utt2spk.keys():
                raise InputError("some test corpora have segments and others do not: test on one kind at a time")
            test = test.subset(key for key, accent in test.utt2lang.items() if accent in corpus.classes())
        else:
            held = {speaker for speaker, fold in corpus.spk2fold.items() if fold == "test"}
            held = held or {
                speaker for own in _by_accent(corpus, self.settings.seed).values() for speaker in own[:wanted]
            }
            test = _of_speakers(corpus, held)
        train = _of_speakers(corpus, set(corpus.utt2spk.values()) - held)
        sizes = Counter(train.spk2lang().values())
        if small := [
            f"{accent} ({sizes[accent]})" for accent in corpus.classes() if sizes[accent] < self.settings.folds
        ]:
            raise InputError(
                f"each accent needs {self.settings.folds} speakers besides those tested, and these have fewer: "
                f"{some_of(small)}. Lower --test-speakers, or choose accents with --classes"
            )
        train.spk2fold = test.spk2fold = {}
        train.write(self.train_data)
        test.write(self.test_data)

    @cached_property
    def train(self) -> DataDir:
        return DataDir.read(self.train_data)

    @cached_property
    def test(self) -> DataDir:
        return DataDir.read(self.test_data)

    def adaptation_data(self) -> dict[str, DataDir]:
        """Equal numbers of speakers, where the corpus allows, so that no accent's model gains from more speech."""
        speakers = _by_accent(self.train, self.settings.seed)
        return {
            accent: _of_speakers(self.train, set(own[: self.settings.adapt_speakers]))
            for accent, own in speakers.items()
        }

    @cached_property
    def standard_accent(self) -> str:
        sizes, named = Counter(self.train.spk2lang().values()), self.settings.standard_accent
        if named and named not in sizes:
            raise InputError(f"--standard-accent should be one of {some_of(sorted(sizes), 30)}, not {named}")
        return named or next(
            (name for name in _STANDARD_ACCENTS if name in sizes), max(sorted(sizes), key=sizes.__getitem__)
        )

    def model(self, accent: str) -> Path:
        return self.layout.root / "models" / ("unadapted" if accent == UNSURE else f"accent-{folder_name(accent)}")

    def decisions(self, seconds: int) -> Path:
        return self.layout.root / "decisions" / f"{seconds}s" / DECISIONS

    def speaker_data(self, speaker: str) -> Path:
        return self.layout.data / "speakers" / folder_name(speaker)

    def hypotheses(self, accent: str, speaker: str, to_speaker: bool) -> Path:
        """Conditions that give a speaker the same model share this file, so each decoding is done once."""
        folder = self.layout.root / "decode" / self.model(accent).name / folder_name(speaker)
        return folder / "second-pass" / "text" if to_speaker else folder / "text"

    def conditions(self) -> list[Condition]:
        true, (usual, *others) = self.test.spk2lang(), self.settings.seconds
        unadapted, standard = dict.fromkeys(true, UNSURE), self.standard_accent
        named = {seconds: read_pairs(self.decisions(seconds)) for seconds in self.settings.seconds}
        return [
            Condition("B0", "unadapted", unadapted),
            Condition("B1", f"adapted to {standard}, whatever the accent", dict.fromkeys(true, standard)),
            Condition("B2", "adapted to the true accent", true),
            Condition("A0", f"adapted to the accent identified from up to {usual} s of speech", named[usual]),
            *(Condition(f"A0-{each}s", f"the same from up to {each} s", named[each]) for each in others),
            Condition("S0", "unadapted, then unsupervised MLLR to the speaker", unadapted, True),
            Condition("BS", "B2, then unsupervised MLLR to the speaker", true, True),
            Condition("AS", "A0, then unsupervised MLLR to the speaker", named[usual], True),
        ]
