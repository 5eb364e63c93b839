"""Choosing the members of each kind of fusion from held-out scores."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from isogloss.arrays import Array
from isogloss.errors import InputError
from isogloss.evaluation.metrics import accuracy_weights
from isogloss.fusion.calibration import mean_novelty
from isogloss.fusion.rules import LOGISTIC, RULES, Fitness, as_points, fused, logistic_weights, score_scales

FUSION, VOTE_ALL, AVERAGE_ALL, BEST_SINGLE, TRANSDUCTIVE = (
    "fusion",
    "vote-all",
    "average-all",
    "best-single",
    "sda-transductive",
)
TUNED_ON_TEST = "-tuned-on-test"


@dataclass(frozen=True)
class FusionSettings:
    rule: str
    balanced: bool
    population: int  # 0 is the thesis's, for the number of systems
    generations: int
    resamples: int
    by_projection: bool
    two_level: bool
    seed: int

    def __post_init__(self) -> None:
        if self.rule not in RULES:
            raise InputError(f"--fusion-rule should be one of {', '.join(RULES)}, not {self.rule}")


def weighted_members(text: str) -> dict[str, tuple[float, float]]:
    """From words such as `networks`, `networks:0.5` or `networks:0.5:20`: each one's weight and `half_seconds`."""
    found = {}
    for word in text.split():
        if not (parts := re.fullmatch(r"([^:]+)(?::(\d*\.?\d+))?(?::(\d*\.?\d+))?", word)) or not float(parts[2] or 1):
            raise InputError(f"--members takes SYSTEM, SYSTEM:WEIGHT or SYSTEM:WEIGHT:SECONDS, and not {word}")
        found[parts[1]] = float(parts[2] or 1), float(parts[3] or 0)
    return found


@dataclass(frozen=True)
class Fusion:
    """Systems with their weights and score scales: all that is needed to fuse their scores."""

    rule: str
    weights: dict[str, float]
    scales: dict[str, float]
    history: list[dict[str, float]] = field(default_factory=list)
    # The fusion to use in its place on the text that training heard, which shows in a low novelty.
    same_text: "Fusion | None" = None
    same_text_below: float = 0.0
    # For a system that is poor on short clips, the seconds of speech at which it has half of its weight.
    half_seconds: dict[str, float] = field(default_factory=dict)

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "Fusion":
        parts = {name.replace("familiar", "same_text"): value for name, value in stored.items()}  # its name in format 1
        parts["same_text"] = parts.get("same_text") and cls.from_stored(parts["same_text"])
        return cls(**parts)

    @classmethod
    def fixed(cls, members: str) -> "Fusion":
        """The mean of the scores as they are, which suits log-odds."""
        given = weighted_members(members)
        weights, halves = ({name: own[place] for name, own in given.items() if own[place]} for place in (0, 1))
        return cls("score", weights, dict.fromkeys(weights, 1.0), half_seconds=halves)

    @property
    def members(self) -> list[str]:
        return sorted(self.weights | (self.same_text.weights if self.same_text else {}))

    def __call__(self, scores: Mapping[str, Array], novelty: Array, seconds: Array) -> Array:
        """`novelty` is that of the members that report it, by utterances."""
        if not self.same_text:
            return self._summed(scores, seconds)
        is_same_text = mean_novelty(novelty)[:, None] < self.same_text_below
        return np.where(is_same_text, self.same_text._summed(scores, seconds), self._summed(scores, seconds))

    def in_use(self, novelty: Array) -> "Fusion":
        """The one that answers for a single utterance."""
        return self.same_text if self.same_text and mean_novelty(novelty)[0] < self.same_text_below else self

    def with_background(
        self, scores: Mapping[str, Array], novelty: Array, seconds: Array, is_class: Array
    ) -> tuple[Array, Array]:
        """The fused scores of the classes, and on the same scale those of the columns that stand for unknown speech."""
        own = self({name: scores[name][:, is_class] for name in self.members}, novelty, seconds)
        if is_class.all():
            return own, own[:, :0]
        every = self(scores, novelty, seconds)
        return own, every[:, ~is_class] + (own - every[:, is_class]).mean(axis=1, keepdims=True)

    def share(self, name: str, seconds: Array) -> Array:
        """Of its weight, that a system has on so much speech."""
        return 1 / (1 + (self.half_seconds.get(name, 0) / seconds) ** 2)

    def _summed(self, scores: Mapping[str, Array], seconds: Array) -> Array:
        names = sorted(self.weights)
        points = as_points(
            np.stack([scores[name] for name in names]), self.rule, np.array([self.scales[name] for name in names])
        )
        if self.half_seconds:
            points = points * np.array([self.share(name, seconds) for name in names])[:, :, None]
        return fused(points, np.array([self.weights[name] for name in names]))


class Chooser:
    def __init__(self, scores: Mapping[str, Array], truth: Array, speakers: Array, settings: FusionSettings) -> None:
        self._scores, self._truth, self._speakers, self._rule = scores, truth, speakers, settings.rule
        self._settings = replace(settings, rule="score") if settings.rule == LOGISTIC else settings
        self._scales = dict(zip(scores, score_scales(np.stack(list(scores.values()))).tolist(), strict=True))
        self._shares = accuracy_weights(truth, settings.balanced)

    def _fusion(self, weights: Mapping[str, float], rule: str, history: Sequence[dict[str, float]] = ()) -> Fusion:
        kept = {name: weight for name, weight in weights.items() if weight}
        return Fusion(rule, kept, {name: self._scales[name] for name in kept}, list(history))

    def _points(self, names: Sequence[str], rule: str) -> Array:
        scores, scales = ([table[name] for name in names] for table in (self._scores, self._scales))
        return as_points(np.array(scores), rule, np.array(scales))

    def _evolved(self, names: Sequence[str]) -> Fusion:
        """The GA's selection. With resamples it runs once on each redrawing of the speakers, and a system's weight
        is the share of runs that chose it, which follows chance differences between systems far less."""
        from isogloss.fusion.genetic import evolve, published_size

        settings = self._settings
        points = self._points(names, settings.rule)
        population, generations = published_size(len(names))
        _, owners = np.unique(self._speakers, return_inverse=True)
        rng = np.random.default_rng(settings.seed)
        outcomes = []
        for run in range(max(1, settings.resamples)):
            # The Bayesian bootstrap: random weights, which unlike random counts never lose a class.
            shares = self._shares * (rng.exponential(size=owners.max() + 1)[owners] if settings.resamples else 1)
            fitness = Fitness(points, self._truth, shares / shares.sum())
            outcomes.append(
                evolve(
                    fitness,
                    len(names),
                    settings.population or population,
                    settings.generations or generations,
                    settings.seed + run,
                )
            )
        weights = np.mean([outcome.bits for outcome in outcomes], axis=0).tolist()
        history = [
            {name: float(np.mean([record[name] for record in records])) for name in records[0]}
            for records in zip(*(outcome.history for outcome in outcomes), strict=True)
        ]
        return self._fusion(dict(zip(names, weights, strict=True)), settings.rule, history)

    def rows(self, projections: Mapping[str, str], transductive: Sequence[str]) -> dict[str, Fusion]:
        """Each row of the results. `projections` names the projection of each system that saw no test vector."""
        settings, honest = self._settings, sorted(projections)
        groups = {}
        if settings.by_projection or settings.two_level:
            for kind in sorted(set(projections.values())):
                groups[f"{FUSION}-{kind}"] = self._evolved([name for name in honest if projections[name] == kind])
        if settings.two_level:
            overall = self._fusion(
                {name: weight for group in groups.values() for name, weight in group.weights.items()}, settings.rule
            )
        else:
            overall = self._evolved(honest)
        best = max(
            honest, key=lambda name: round(self._shares @ (self._scores[name].argmax(axis=1) == self._truth), 12)
        )
        rows = {
            FUSION: overall,
            VOTE_ALL: self._fusion(dict.fromkeys(honest, 1.0), "vote"),
            BEST_SINGLE: self._fusion({best: 1.0}, "vote"),
        }
        if settings.rule == "score":
            rows[AVERAGE_ALL] = self._fusion(dict.fromkeys(honest, 1.0), "score")
        if len(honest) > 1 or self._rule == LOGISTIC:
            weights = logistic_weights(self._points(honest, "score"), self._truth, self._shares).tolist()
            rows[LOGISTIC] = self._fusion(dict(zip(honest, weights, strict=True)), "score")
        if self._rule == LOGISTIC:
            rows["ga"], rows[FUSION] = rows[FUSION], rows.pop(LOGISTIC)
        if transductive:
            groups[TRANSDUCTIVE] = self._evolved(sorted(transductive))
        return rows | groups
