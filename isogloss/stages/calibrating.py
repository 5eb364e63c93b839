"""What a model learns from held-out scores: how sure to be, and when to answer `unknown`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from isogloss.arrays import Array
from isogloss.evaluation.metrics import accuracy_weights, area_under_roc, calibration_error
from isogloss.evaluation.protocols import FULL, NON_SPEECH, PROTOCOLS
from isogloss.fusion.calibration import Calibration, conditions
from isogloss.fusion.rejection import Rejection, signs
from isogloss.fusion.selection import FUSION, Fusion
from isogloss.io.files import read_json
from isogloss.stages.held_out import PROTOCOLS_FILE, Scores, held_out, read_selection

CHECKS = "calibration.json"
LEFT_OUT = "left-out classes"


class _Evidence(NamedTuple):
    """The members' fused out-of-fold scores, and the conditions that they were given under."""

    scores: Array
    background: Array
    known: Array
    truth: Array  # -1 for a class of unknown speech
    labels: Array
    speakers: Array

    @classmethod
    def of(cls, tested: Scores, fusion: Fusion) -> "_Evidence":
        novelty, labels = tested.novelty(members := tested.tree(fusion.members).ends), tested.column("label")
        known = conditions(tested.seconds, novelty)
        truth = np.where(np.isin(labels, tested.classes), tested.truth, -1)
        scores = fusion.with_background(tested.of(members), novelty, tested.seconds, tested.is_class)
        return cls(*scores, known, truth, labels, tested.column("speaker"))

    def where(self, chosen: Array) -> "_Evidence":
        return _Evidence(*(part[chosen] for part in self))

    @property
    def own(self) -> "_Evidence":
        return self.where(self.truth >= 0)

    def signs(self, left_out: Array | None = None) -> Array:
        return signs(self.scores, self.background, np.exp(self.known[:, 0]), left_out)

    def unknown_signs(self) -> Iterator[tuple[str, Array]]:
        """Of each kind of speech that should be answered `unknown`."""
        if self.scores.shape[1] > 2 and len(own := self.own.truth):
            yield LEFT_OUT, self.own.signs(own)
        for label in np.unique(self.labels[self.truth < 0]):
            yield str(label), self.where(self.labels == label).signs()


def _fitted(evidence: Iterable[_Evidence]) -> tuple[Calibration, Rejection | None]:
    """Every protocol counts alike, so that the fit sees other words and short clips as much as whole readings."""
    evidence = [each for each in evidence if len(each.own.truth)]
    parts, unknown = [each.own for each in evidence], [found for each in evidence for _, found in each.unknown_signs()]
    weights = np.concatenate([accuracy_weights(part.truth, balanced=True) for part in parts])
    joined = _Evidence(*map(np.concatenate, zip(*parts, strict=True)))
    calibration = Calibration.fit(joined.scores, joined.known, joined.truth, weights, len(set(parts[0].speakers)))
    return calibration, Rejection.fit([part.signs() for part in parts], unknown) if unknown else None


class Calibrating:
    def __init__(self, folder: Path) -> None:
        """`folder` has stage 5's lists and selections."""
        names = [each["name"] for each in read_json(folder / PROTOCOLS_FILE) if each["name"] in PROTOCOLS]
        self._selections = folder / FULL
        self._protocols = {
            name: held_out(folder, name, with_background=True)
            for name in names
            if name != NON_SPEECH and not PROTOCOLS[name].refits_per_speaker
        }

    def _evidence(self, fusion: Fusion) -> dict[str, _Evidence]:
        """Under each protocol that scored all the members."""
        return {
            name: _Evidence.of(tested, fusion)
            for name, tested in self._protocols.items()
            if all(map(tested.covers, tested.tree(fusion.members).ends))
        }

    def fit(self, fusion: Fusion) -> tuple[Calibration, Rejection | None]:
        return _fitted(self._evidence(fusion).values())

    def checks(self) -> dict[str, dict[str, float]]:
        """Each fold is answered by the members that were chosen without it, calibrated on the other folds."""
        found: dict[str, dict[str, list[Array]]] = defaultdict(lambda: defaultdict(list))
        folds = self._protocols[FULL].by_fold()
        for fold, part in folds.items() if len(folds) > 1 else ():
            evidence = self._evidence(read_selection(self._selections / f"{fold}.json")[FUSION])
            inside = {name: np.isin(each.speakers, part.column("speaker")) for name, each in evidence.items()}
            calibration, rejection = _fitted(each.where(~inside[name]) for name, each in evidence.items())
            for name, each in evidence.items():
                own = (tested := each.where(inside[name])).own
                probabilities = calibration.probabilities(own.scores, own.known)
                found[name]["confidence"].append(probabilities.max(axis=1))
                found[name]["correct"].append(probabilities.argmax(axis=1) == own.truth)
                for kind, values in (("own classes", own.signs()), *tested.unknown_signs()) if rejection else ():
                    assert rejection
                    found[name][kind].append(rejection.log_odds(values) - rejection.threshold)
        return {name: _summary({kind: np.hstack(parts) for kind, parts in own.items()}) for name, own in found.items()}


def _summary(found: Mapping[str, Array]) -> dict[str, float]:
    margins = {kind: values for kind, values in found.items() if kind not in ("confidence", "correct")}
    summary = {"calibration error": calibration_error(found["confidence"], found["correct"])}
    for kind, values in margins.items():
        summary[f"{kind}, % unknown"] = 100 * float(np.mean(values > 0))
        if kind != "own classes":
            summary[f"{kind}, AUROC"] = area_under_roc(values, margins["own classes"])
    return summary
