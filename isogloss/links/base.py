"""What every link can do: be fitted, applied, saved and loaded."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Any, ClassVar, Self

from isogloss.arrays import Array
from isogloss.backends.large import Batches


class Role(IntEnum):
    """A link's place in a chain, in order."""

    FRONT_END = 1  # a recording to frames
    FRAME_TRANSFORM = 2  # frames to frames
    UBM = 3  # frames to statistics
    EMBEDDING = 4  # statistics, or with no UBM frames, to vectors
    PROJECTION = 5  # vectors to vectors
    CLASSIFIER = 6  # vectors to class scores
    FRAME_SCORER = 7  # frames to class scores, in place of the last three


@dataclass(frozen=True, eq=False)
class Frames:
    values: Array  # frames by dimensions
    speech: Array  # one boolean a frame
    pitch: Array | None = None  # in Hz, or 0 where unvoiced; only from a front end with pitch=true
    shifted: Array | None = None  # the values and pitch after each of the loop-back's shifts; only from `voice`

    @property
    def speech_values(self) -> Array:
        return self.values.compress(self.speech, axis=0)

    def part(self, rows: slice | Array) -> "Frames":
        """If none of those frames is speech, they all count."""
        values, speech, *others = (None if each is None else each[rows] for each in vars(self).values())
        assert values is not None and speech is not None
        return Frames(values, speech if speech.any() else ~speech, *others)

    def by_table(self) -> dict[str, Array]:
        tables = {"feats": self.values, "vad": self.speech, "pitch": self.pitch, "shifted": self.shifted}
        return {name: values for name, values in tables.items() if values is not None}


@dataclass(frozen=True)
class Training:
    """All that a link may learn from. Only back ends are given labels."""

    inputs: Any  # the training utterances, in the form that the link applies to
    seed: int = 0
    labels: Array | None = None  # class numbers
    classes: int = 0
    balanced: bool = True  # flat priors, in place of the classes' shares of the training data
    unlabelled: Array | None = None  # the vectors to be scored; given only to a transductive link
    speakers: Sequence[str] = ()  # each utterance's; given only to a frame scorer
    genders: Sequence[str] = ()  # likewise, and only if it is `gendered`
    most_speakers: int = 100  # of each class, for the thesis's gender classifiers
    corpora: Array | None = None  # each vector's corpus, as a number, if there are several
    everything: Batches | None = None  # all the vectors, if they are so many that `inputs` is only a sample


@dataclass
class Link:
    """A subclass's dataclass fields are its settings, in the order in which a chain's name gives them."""

    role: ClassVar[Role]
    files: ClassVar[tuple[str, ...]] = ()  # what `save` writes; none if the link learns nothing
    transductive: ClassVar[bool] = False
    ignores_axes: ClassVar[bool] = False  # whether it sees only the lengths of vectors, and the angles between them
    follows: ClassVar[tuple[Role | None, ...]] = ()  # the roles that may stand before it, if not those of its role
    implied_front_end: ClassVar[str] = ""  # what stands before it, if it starts a chain
    table: ClassVar[str]  # for an embedding, the name of its scp file
    is_wide: ClassVar[bool] = False  # for an embedding, whether its vectors are too large to store for every split

    name: str = field(init=False, default="", repr=False, compare=False)

    @property
    def kind(self) -> str:
        return self.name.partition("-")[0]

    @property
    def is_external(self) -> bool:
        return not type(self).__module__.startswith("isogloss.")

    @property
    def gendered(self) -> bool:
        """Whether fitting needs the training speakers' genders."""
        return False

    def attach(self, previous: "Link | None", rate: int) -> None:
        """Checks the settings, given the link before this one and the audio's sample rate."""

    def adjusted(self, training: Training) -> Training:
        """What a projection, and all that follows it, is to learn from."""
        return training

    def fit(self, training: Training) -> None:
        """Learns from the training utterances."""

    def apply(self, value: Any) -> Any:
        raise NotImplementedError

    def pulled_back(self, weights: Array, value: Array) -> Array | None:
        """If it is linear at the vector `value`, the weights on its input that act as these rows do on its output."""
        return None

    def save(self, directory: Path) -> None:
        """Writes `files`."""

    def load(self, directory: Path) -> None:
        """Reads `files`."""

    def family(self) -> Hashable:
        """Sibling links of one family are fitted and applied together, so that they can share work."""
        return self.name

    @classmethod
    def fit_family(cls, links: Sequence[Self], training: Training) -> None:
        for link in links:
            link.fit(training)

    @classmethod
    def apply_family(cls, links: Sequence[Self], value: Any) -> list[Any]:
        return [link.apply(value) for link in links]
