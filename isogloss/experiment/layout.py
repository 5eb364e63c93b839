"""Where everything in an experiment directory lives."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from isogloss.evaluation.protocols import FULL, Protocol, utterance_of
from isogloss.files import read_json, read_text
from isogloss.fusion.selection import Fusion
from isogloss.kaldi.data_dir import FILES
from isogloss.kaldi.text_tables import read_pairs
from isogloss.links.base import Role
from isogloss.links.chain import Node, Tree
from isogloss.links.embeddings import Embedding, OwnVectors
from isogloss.links.front_ends import FrontEnd
from isogloss.whisper.weights import WHISPER_FILES


@dataclass(frozen=True)
class Layout:
    root: Path

    @property
    def settings(self) -> Path:
        return self.root / "settings.json"

    @property
    def corpus(self) -> Path:
        """The data directory that the corpus's own script lists, before any checks of its audio."""
        return self.root / "corpus"

    @property
    def data(self) -> Path:
        return self.root / "data"

    @property
    def inventory(self) -> Path:
        """Each utterance's rate, length, bandwidth and checksum, or why it cannot be read."""
        return self.root / "audio.json"

    @property
    def rate_file(self) -> Path:
        return self.data / "sample_rate"

    @property
    def band_file(self) -> Path:
        """The edges that all audio is filtered to, in Hz. It is blank unless the classes differ in bandwidth."""
        return self.data / "band"

    @property
    def findings_file(self) -> Path:
        """What stage 0 found that a reader of the figures must know."""
        return self.data / "findings.json"

    @property
    def classes_file(self) -> Path:
        return self.data / "classes"

    @property
    def systems_file(self) -> Path:
        return self.root / "systems.txt"

    @property
    def fusion(self) -> Path:
        return self.root / "fusion"

    @property
    def results(self) -> Path:
        return self.root / "results.tsv"

    @property
    def fold_results(self) -> Path:
        """The cross-validated rows. `results` adds those of any test corpora."""
        return self.fusion / "results.tsv"

    @property
    def calibration_errors(self) -> Path:
        return self.fusion / "calibration.json"

    @property
    def report(self) -> Path:
        return self.root / "report.html"

    @property
    def model(self) -> Path:
        return self.root / "model"

    @property
    def guessed_genders(self) -> Path:
        return self.root / "feats" / "spk2gender"

    @property
    def own_vectors(self) -> Path:
        """The user's vectors, once they are checked."""
        return self.root / "vectors" / "vectors.scp"

    def pretrained_files(self, nodes: Iterable[Node]) -> list[Path]:
        folders = {node.link.pretrained for node in nodes if isinstance(node.link, FrontEnd)} - {""}
        return [self.root / folder / name for folder in sorted(folders) for name in WHISPER_FILES]

    def test(self, number: int) -> "Layout":
        """A test corpus has a listing, an inventory and results of its own."""
        return Layout(self.root / "test" / str(number))

    def tests(self, count: int) -> list["Layout"]:
        return [self.test(number + 1) for number in range(count)]

    def inspected(self, part: int) -> Path:
        """A part of the corpus, with its own inventory."""
        return self.root / "shards" / f"inspect{part}"

    def logs(self, stage: int) -> Path:
        return self.root / "log" / f"stage{stage}"

    def view(self, view: str) -> Path:
        return self.root if view == FULL else self.root / "views" / view

    def features(self, view: str, front_end: str) -> Path:
        return self.view(view) / "feats" / front_end

    def speech_seconds(self, view: str) -> Path:
        """The pieces of a view that have speech, with how much."""
        return self.view(view) / "feats" / "utt2speech"

    def selection(self, protocol: str, target: str) -> Path:
        return self.fusion / protocol / f"{target}.json"

    def fused_scores(self, protocol: str) -> Path:
        return self.fusion / protocol / "scores.ark"

    def rate(self) -> int:
        return int(read_text(self.rate_file))

    def band(self) -> list[float]:
        return list(map(float, read_text(self.band_file).split()))

    def classes(self) -> list[str]:
        return read_text(self.classes_file).split()

    def tree(self, chains: Iterable[str] | None = None) -> Tree:
        """Of the given chains, or of all the experiment's systems."""
        return Tree(read_text(self.systems_file).split() if chains is None else chains, self.rate())

    def seconds(self, view: str) -> dict[str, float]:
        return {key: float(value) for key, value in read_pairs(self.speech_seconds(view)).items()}

    def pieces(self, view: str, utt2spk: dict[str, str]) -> dict[str, str]:
        """Each piece of a view, in order, with its speaker."""
        return {key: utt2spk[utterance_of(view, key)] for key in read_pairs(self.speech_seconds(view))}

    def fusions(self, protocol: str, target: str) -> dict[str, Fusion]:
        return {row: Fusion.from_stored(stored) for row, stored in read_json(self.selection(protocol, target)).items()}


@dataclass(frozen=True)
class SplitDir:
    """All that is learnt from one split's speakers, in one view of their recordings."""

    layout: Layout
    view: str
    name: str

    @property
    def path(self) -> Path:
        return self.layout.view(self.view) / "splits" / self.name

    @property
    def train_list(self) -> Path:
        return self.path / "train.list"

    @property
    def labels(self) -> Path:
        """The labels of the training pieces: the only ones that this split's jobs are given."""
        return self.path / "utt2lang"

    @property
    def speakers(self) -> Path:
        """The speakers of the training pieces."""
        return self.path / "utt2spk"

    def _tagged(self, stem: str, view: str, suffix: str) -> str:
        return f"{stem}.{suffix}" if view == self.view else f"{stem}.{view}.{suffix}"

    def test_list(self, view: str) -> Path:
        return self.path / self._tagged("test", view, "list")

    def model(self, node: Node) -> Path:
        return self.path / node.name

    def model_files(self, nodes: Iterable[Node]) -> Iterator[Path]:
        return (self.model(node) / name for node in nodes for name in node.link.files)

    def vectors(self, node: Node, view: str) -> Path:
        embedding = node.ancestor(Role.EMBEDDING)
        assert isinstance(embedding.link, Embedding)
        if isinstance(embedding.link, OwnVectors):
            return self.layout.own_vectors
        return self.model(embedding) / self._tagged(embedding.link.table, view, "scp")

    def warps(self, node: Node, view: str) -> Path:
        """Each piece's warp factor, as its number from the lowest."""
        return self.model(node) / self._tagged("warps", view, "txt")

    def statistics(self, node: Node, part: int) -> Path:
        return self.model(node.ancestor(Role.UBM)) / f"statistics.{part}.ark"

    def novelty(self, node: Node, view: str) -> Path:
        return self.model(node.ancestor(Role.UBM)) / self._tagged("novelty", view, "ark")

    def scores(self, node: Node, view: str, per_speaker: bool = False) -> Path:
        return self.model(node) / self._tagged("scores-per-speaker" if per_speaker else "scores", view, "ark")

    def scores_under(self, protocol: Protocol, node: Node) -> Path:
        return self.scores(node, protocol.test_view, protocol.refits_per_speaker)

    def load(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            node.link.load(self.model(node))


def read_list(path: Path) -> list[str]:
    return read_text(path).split()


def data_files(directory: Path, *names: str) -> list[Path]:
    """The named files of a data directory, or all that it can have."""
    return [directory / name for name in names or FILES]
