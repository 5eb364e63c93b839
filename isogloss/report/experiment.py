"""A whole experiment, as the summary, the report and the model's card read it."""

from functools import cached_property
from pathlib import Path

from isogloss.evaluation.folds import ALL
from isogloss.evaluation.protocols import FULL, PROTOCOLS
from isogloss.evaluation.results import Result, read_results
from isogloss.fusion.selection import FUSION, Fusion
from isogloss.io.data_dir import DataDir
from isogloss.io.files import read_json, read_text
from isogloss.io.text_tables import read_pairs
from isogloss.io.tracing import is_there
from isogloss.links.chain import Node
from isogloss.report.published import beside_published
from isogloss.report.tables import Table
from isogloss.stages.held_out import PROTOCOLS_FILE, Scores, held_out, read_selection
from isogloss.stages.settings import read_settings
from isogloss.stages.vectors import Vectors

FINAL_MODEL = "final-model"


class Experiment:
    def __init__(self, root: Path, tests: int) -> None:
        """The final model has been tried on the first `tests` test corpora."""
        self.root, self.settings, self.data = root, read_settings(root), DataDir.read(root / "data")
        self.label, self.fusion = self.settings["task"], root / "fusion"
        self.tests = [root / "test" / str(number + 1) for number in range(tests)]
        self.full = held_out(self.fusion, FULL)
        self.classes = self.full.classes

    @cached_property
    def results(self) -> list[Result]:
        """The cross-validated rows, then those of the test corpora."""
        return [result for folder in (self.fusion, *self.tests) for result in read_results(folder / "results.tsv")]

    @cached_property
    def answers(self) -> dict[str, Result]:
        """For each protocol, the row of the systems that the user gets."""
        return {result.protocol: result for result in self.results if result.system in (FUSION, FINAL_MODEL)}

    @cached_property
    def systems(self) -> list[Node]:
        return self.full.tree(read_text(self.root / "systems.txt").split()).ends

    @cached_property
    def hours(self) -> float:
        """0 for an experiment on vectors."""
        path = self.root / "data" / "utt2dur"
        return sum(map(float, read_pairs(path).values())) / 3600 if is_there(path) else 0.0

    def published(self) -> Table | None:
        path = self.settings["published"]
        return table if path and (table := beside_published(Path(path), lambda _: self.results)).rows else None

    def protocols(self) -> dict[str, Scores]:
        """The cross-validated ones that were fused."""
        names = (each["name"] for each in read_json(self.fusion / PROTOCOLS_FILE))
        return {name: held_out(self.fusion, name) for name in names if name in PROTOCOLS and name in self.answers}

    def selections(self) -> dict[str, dict[str, Fusion]]:
        """Each fold's, and last the final model's."""
        return {target: read_selection(self.fusion / FULL / f"{target}.json") for target in (*self.full.by_fold(), ALL)}

    def vectors(self, scores: Scores) -> Vectors:
        """Of the first split that gave those scores."""
        return Vectors(scores.parts[0][0], self.settings["keep_supervectors"] == "true", self.settings["vectors"])
