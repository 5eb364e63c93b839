"""The thesis's genetic algorithm for choosing which systems vote, on DEAP.

The population is one matrix of bits. DEAP's toolbox holds the operators, and its crossover and
logbook are used as they are. Selection and mutation are registered in whole-population form, because DEAP's
stochastic universal sampling is quadratic in the population and its mutation draws once a bit.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from deap import base, tools

from isogloss.arrays import Array
from isogloss.parallel import progress

CROSSOVER_CHANCE = 0.5
MUTATION_CHANCE = 0.0175
GENERATION_GAP = 0.9


@dataclass(frozen=True)
class Outcome:
    bits: Array
    fitness: float
    history: list[dict[str, float]]  # each generation's best and mean fitness


def published_size(systems: int) -> tuple[int, int]:
    """The thesis's population and generations for this many systems, cut down where there are few subsets."""
    if systems <= 12:
        return 2 ** (systems + 1), 3 * systems
    return (5000, 100) if systems <= 35 else (10_000, 200) if systems <= 140 else (1000, 200)


def universal_sample(weights: Array, count: int, offset: float) -> Array:
    """Stochastic universal sampling: `count` evenly spaced pointers, the first at `offset` of a space."""
    totals = np.cumsum(weights)
    return np.searchsorted(totals, (offset + np.arange(count)) * (totals[-1] / count))


def _select(ranked: Array, count: int, rng: np.random.Generator) -> Array:
    """Parents in random order from a population sorted best first, by rank: the best twice as often as the median."""
    chosen = universal_sample(np.arange(len(ranked), 0, -1), count, rng.random())
    return ranked[rng.permutation(chosen)]


def _mate(parents: Array, rng: np.random.Generator) -> Array:
    width = parents.shape[1]
    genes = bytearray(parents.tobytes())
    crossing = np.flatnonzero(rng.random(len(parents) // 2) < CROSSOVER_CHANCE) if width > 1 else np.zeros(0, int)
    for start in (2 * width * crossing).tolist():
        middle, end = start + width, start + 2 * width
        genes[start:middle], genes[middle:end] = tools.cxOnePoint(genes[start:middle], genes[middle:end])
    return np.frombuffer(genes, bool).reshape(parents.shape)


def _mutate(children: Array, rng: np.random.Generator) -> Array:
    flipped = rng.choice(children.size, rng.binomial(children.size, MUTATION_CHANCE), replace=False, shuffle=False)
    children.ravel()[flipped] ^= True
    return children


def evolve(fitness: Callable[[Array], Array], systems: int, population: int, generations: int, seed: int) -> Outcome:
    """The fittest selection found. Of equally fit ones the largest wins, since it owes least to chance."""
    rng = np.random.default_rng(seed)
    toolbox = base.Toolbox()
    toolbox.register("evaluate", fitness)
    toolbox.register("select", _select, rng=rng)
    toolbox.register("mate", _mate, rng=rng)
    toolbox.register("mutate", _mutate, rng=rng)
    logbook = tools.Logbook()

    def ranked(bits: Array, values: Array) -> tuple[Array, Array]:
        order = np.lexsort((-np.count_nonzero(bits, axis=1), -values))
        logbook.record(generation=len(logbook), best=float(values.max()), mean=float(values.clip(0).mean()))
        return bits[order], values[order]

    bits = rng.random((population, systems)) < 0.5
    if 2**systems <= population:
        bits[: 2**systems] = np.arange(2**systems)[:, None] >> np.arange(systems) & 1
    bits[0] = True  # so the result is never less fit than all systems voting
    bits, values = ranked(bits, toolbox.evaluate(bits))
    survivors = max(1, round((1 - GENERATION_GAP) * population))
    callers_state = random.getstate()
    random.seed(seed)  # DEAP's crossover draws from Python's own generator
    try:
        for _ in progress(range(generations), "generations"):
            children = toolbox.mutate(toolbox.mate(toolbox.select(bits, population - survivors)))
            bits, values = ranked(
                np.concatenate([bits[:survivors], children]),
                np.concatenate([values[:survivors], toolbox.evaluate(children)]),
            )
    finally:
        random.setstate(callers_state)
    return Outcome(bits[0], float(values[0]), list(logbook))
