"""Tell the accent, gender or other class of recordings with a trained model."""

import json
import logging
import sys
from argparse import Namespace
from itertools import chain
from typing import TYPE_CHECKING

import isogloss
from isogloss.errors import InputError
from isogloss.io.files import to_tsv
from isogloss.io.program import Program
from isogloss.parallel import ordered_map, progress

if TYPE_CHECKING:
    from isogloss.inference.model import Answer
    from isogloss.io.utterances import Source

log = logging.getLogger(__name__)

program = Program(__doc__, "isogloss classify")
program.option("json", False, "print JSON lines in place of TSV")
program.option("all", False, "print every class's probability too")
program.argument("model", "a model directory, such as my-recipe/exp/model, or gender for the shipped one")
program.argument(
    "inputs",
    "audio files, folders to search at any depth, sheets, Kaldi data directories or a wav.scp (whose commands are run)",
    nargs="+",
)


def _sources(name: str) -> "list[Source | str]":
    """The recordings at a path, or else its fault."""
    from isogloss.corpora.unlabelled import sources_at

    try:
        return [*sources_at(name)] or [f"{name}: it holds no audio files"]
    except (InputError, OSError) as error:
        return [f"{name}: {error}"]


def _line(name: str, answer: "Answer", classes: list[str], options: Namespace) -> str:
    if options.json:
        more = {"probabilities": answer.probabilities} if options.all else {}
        return json.dumps({"path": name, "label": answer.label, "probability": answer.probability, **more}) + "\n"
    numbers = [answer.probability, *(answer.probabilities.get(label) for label in classes)]
    return to_tsv([[name, answer.label, *("" if number is None else f"{number:.6f}" for number in numbers)]])


def main(options: Namespace) -> int:
    from isogloss.devices import device_name
    from isogloss.forks import forked_map
    from isogloss.io.utterances import map_parts

    model = isogloss.load(options.model)
    sources = [source for name in options.inputs for source in _sources(name)]
    classes = model.classes if options.all else []

    def classified(source: "Source | str") -> list[tuple[bool, str]]:
        """For each part, whether it could be classified, and its line or its fault."""
        if isinstance(source, str):
            return [(False, source)]
        return [
            (False, str(found) if str(found).startswith(f"cannot read {name}:") else f"{name}: {found}")
            if isinstance(found, InputError)
            else (True, _line(name, found, classes, options))
            for name, found in map_parts(source, model.answer, model.sample_rate)
        ]

    if not options.json:
        sys.stdout.write(to_tsv([["path", "label", "probability", *classes]]))
    # An encoder or a GPU works outside the interpreter's lock, and would not survive a fork.
    answers = (ordered_map if model.encoders or device_name() != "cpu" else forked_map)(classified, sources)
    failed = 0
    for is_answer, text in chain.from_iterable(
        answers if sys.stdout.isatty() else progress(answers, "files", len(sources))
    ):
        if is_answer:
            print(text, end="", flush=True)
        else:
            log.error("%s", text)
            failed += 1
    return 1 if failed else 0
