"""A gender recipe's settings, and the corpora and splits that follow from them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from isogloss.evaluation.folds import ALL, rotations, shuffled
from isogloss.evaluation.protocols import FULL
from isogloss.experiment.inventory import read_inventory
from isogloss.experiment.layout import Layout
from isogloss.experiment.settings import CommonSettings
from isogloss.gender.encoded import WHISPER
from isogloss.gender.tables import NETWORKS
from isogloss.gender.voice import CLASSES
from isogloss.kaldi.data_dir import DataDir


@dataclass(frozen=True)
class GenderSettings(CommonSettings):
    task: ClassVar[str] = "gender"
    centroids: list[int]
    components: list[int]
    train_speakers: int
    copies: int
    clip_seconds: float
    whisper: list[str] = field(default_factory=list)

    def defaults(self) -> list[str]:
        """The classifiers whose scores are added to give the answer."""
        return [NETWORKS, WHISPER] if self.whisper else [NETWORKS]

    def codebooks(self) -> list[str]:
        return [f"codebook-{size}" for size in self.centroids]

    def pitch_models(self) -> list[str]:
        return [f"{codebook}/pitch-{size}" for codebook in self.codebooks() for size in self.components]


@dataclass(frozen=True)
class Corpus:
    """The training corpus, under the protocol `full`, or a test corpus."""

    protocol: str
    tag: str  # in the names of files
    layout: Layout
    listing: Path

    @property
    def features(self) -> Path:
        return self.layout.root / "feats" / "voice"

    @cached_property
    def data(self) -> DataDir:
        return DataDir.read(self.listing)


@dataclass(frozen=True)
class GenderSplit:
    path: Path
    train: frozenset[str]  # the default's speakers: all outside the test fold
    thesis_train: frozenset[str]  # at most so many of each gender
    test: frozenset[str]
    thesis_test: frozenset[str]

    @property
    def labels(self) -> Path:
        return self.path / "utt2gender"

    @property
    def thesis_labels(self) -> Path:
        return self.path / "utt2gender.thesis"

    def scores(self, model: str, corpus: Corpus) -> Path:
        return self.path / model / f"scores.{corpus.tag}.ark"


class GenderExperiment:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.settings = GenderSettings.read(layout.settings)
        self.training = Corpus(FULL, "train", layout, layout.data)
        tests = [layout.test(number + 1) for number in range(len(self.settings.test_corpora))]
        named = zip(self.settings.test_names(), tests, strict=True)
        self.tests = [Corpus(name, f"test{test.root.name}", test, test.corpus) for name, test in named]
        self.corpora = [self.training, *self.tests]

    @cached_property
    def rate(self) -> int:
        """The thesis's features use the band that every corpus has, so that none is judged on an empty one."""
        rates = [
            facts.rate for test in self.tests for facts in read_inventory(test.layout.inventory).values() if facts.rate
        ]
        return min([self.layout.rate(), *rates])

    def _splits(self) -> Iterator[GenderSplit]:
        data, settings = self.training.data, self.settings
        genders, found = data.spk2lang(), rotations(data, settings.seed)
        testable = frozenset().union(*(rotation.test.speakers for rotation in found))
        for number, rotation in enumerate(found):
            split = rotation.test.split
            order = shuffled(split.train, f"{settings.seed} {number}")
            few = frozenset(
                speaker
                for gender in CLASSES
                for speaker in [each for each in order if genders[each] == gender][: settings.train_speakers]
            )
            yield GenderSplit(
                self.layout.root / "splits" / split.name, split.train, few, rotation.test.speakers, testable - few
            )

    @cached_property
    def splits(self) -> list[GenderSplit]:
        return list(self._splits())

    @cached_property
    def final(self) -> GenderSplit:
        nobody: frozenset[str] = frozenset()
        return GenderSplit(
            self.layout.root / "splits" / ALL, frozenset(self.training.data.spk2fold), nobody, nobody, nobody
        )
