"""Compare two experiments, or two systems of one, on the held-out speakers that they have in common."""

import logging
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from isogloss.errors import InputError, some_of
from isogloss.io.files import to_tsv
from isogloss.io.program import Program

if TYPE_CHECKING:
    from isogloss.evaluation.comparison import Answers

log = logging.getLogger(__name__)

program = Program(__doc__, "isogloss compare")
program.option("protocol", "full", "the protocol to compare under")
program.argument(
    "--system", "a row of results.tsv; give it once for both sides, or once for each (default: fusion)", action="append"
)
program.argument("experiments", "one or two, such as exp or its earlier run exp/runs/1", type=Path, nargs="+")


def _side(root: Path, protocol: str, system: str) -> "tuple[Answers, int]":
    from isogloss.evaluation.comparison import ANSWERS, Answers

    found = {path.parent.name: path for path in sorted(root.glob(f"fusion/*/{ANSWERS}"))}
    if not found:
        raise InputError(f"{root} is not an experiment with answers: run its recipe as far as stage 5")
    if protocol not in found:
        raise InputError(f"{root} has no protocol {protocol}; it has {some_of(list(found), 20)}")
    if system not in (systems := (answers := Answers.read(found[protocol])).systems.tolist()):
        raise InputError(f"{root} has no system {system}; it has {some_of(systems, 8)}")
    return answers, systems.index(system)


def main(options: Namespace) -> None:
    import numpy as np

    from isogloss.evaluation.comparison import Difference, paired_difference

    roots, systems = options.experiments, options.system or ["fusion"]
    if max(len(roots), len(systems)) != 2:
        raise InputError("name two experiments, or one and two --system (see --help)")
    sides = [_side(roots[end], options.protocol, systems[end]) for end in (0, -1)]
    keys, *places = np.intersect1d(sides[0][0].keys, sides[1][0].keys, return_indices=True)
    if not len(keys):
        raise InputError("the two have no tested utterance in common: compare experiments on one corpus")
    labels, other = (each.classes[each.truth[own]] for (each, _), own in zip(sides, places, strict=True))
    if (labels != other).any():
        raise InputError(f"the two give different labels to {some_of(keys[labels != other].tolist())}")
    if any(len(each.keys) > len(keys) for each, _ in sides):
        log.info("comparing the %d utterances that both tested", len(keys))
    first, second = ((each.answers[row] == each.truth)[own] for (each, row), own in zip(sides, places, strict=True))
    (classes, truth), groups = np.unique(labels, return_inverse=True), sides[0][0].groups[places[0]]
    rows: list[list[object]] = [["class", *Difference._fields]]
    for name, own in [
        ("(all)", truth >= 0),
        *((name, truth == number) for number, name in enumerate(classes.tolist())),
    ]:
        speakers, *figures, p_value = paired_difference(first[own], second[own], truth[own], groups[own])
        rows.append([name, speakers, *(round(each, 2) + 0.0 for each in figures), float(f"{p_value:.3g}")])
    print(to_tsv(rows), end="")
