"""Where the classes are the two genders: each system's recall of each, and the shifts that the loop-back took."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from isogloss.arrays import Array
from isogloss.backends.loop_back import MOST_SEMITONES, semitones_taken
from isogloss.features.voice import GENDERS
from isogloss.io.files import to_tsv, write_text
from isogloss.stages.held_out import Scores


class GenderTables:
    def __init__(self) -> None:
        self._recalls: list[Sequence[object]] = [("system", "protocol", "female %", "male %")]
        self._shifts: list[Sequence[object]] = [("system", "protocol", "semitones", "female %", "male %")]

    def add(self, protocol: str, tested: Scores, scores: Mapping[str, Array]) -> None:
        def shares(marked: Array) -> list[object]:
            members = (tested.truth == gender for gender in range(2))
            return [round(100 * float(np.mean(marked[own])), 2) if own.any() else "" for own in members]

        for system, own in scores.items() if tested.classes == GENDERS else ():
            self._recalls.append((system, protocol, *shares(own.argmax(axis=1) == tested.truth)))
            for count in range(MOST_SEMITONES + 1) if system.endswith("/loop-back") else ():
                self._shifts.append((system, protocol, count, *shares(semitones_taken(own) == count)))

    def write(self, folder: Path) -> None:
        if len(self._recalls) > 1:
            write_text(folder / "by-gender.tsv", to_tsv(self._recalls))
            write_text(folder / "shifts.tsv", to_tsv(self._shifts))
