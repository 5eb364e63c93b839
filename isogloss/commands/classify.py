"""Tell the accent, gender or other class of recordings with a trained model."""

import json
import logging
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import isogloss
from isogloss.commands.inputs import Inputs, add_choice, add_inputs, chosen_classes
from isogloss.errors import InputError
from isogloss.io.files import to_tsv
from isogloss.io.program import Program

if TYPE_CHECKING:
    from isogloss.inference.evidence import Answer, Evidence
    from isogloss.inference.model import Model
    from isogloss.io.audio import Audio

log = logging.getLogger(__name__)

program = Program(__doc__, "isogloss classify")
program.option("json", False, "print JSON lines in place of TSV")
program.option("all", False, "print every class's probability too")
program.option("by", "path", "answer for each file or turn, or pool those of each speaker", choices=("path", "speaker"))
add_choice(program)
add_inputs(program)


def _line(name: str, answer: "Answer", classes: list[str], options: Namespace) -> str:
    if options.json:
        more = {"probabilities": answer.probabilities} if options.all else {}
        return json.dumps({options.by: name, "label": answer.label, "probability": answer.probability, **more}) + "\n"
    numbers = [answer.probability, *(answer.probabilities.get(label) for label in classes)]
    return to_tsv([[name, answer.label, *("" if number is None else f"{number:.6f}" for number in numbers)]])


def _of_audio(model: "Model", inputs: Inputs, options: Namespace) -> "Iterator[tuple[str, str, Evidence | None]]":
    import numpy as np

    from isogloss.inference.evidence import Evidence
    from isogloss.io.utterances import map_parts

    def weighed(audio: "Audio") -> list[Any] | None:
        found = model.evidence(audio, may_be_mixed=not options.closed_set and options.by == "path")
        return [found.scores.tolist(), found.background.tolist(), found.known.tolist(), found.mixed] if found else None

    for name, speaker, found in inputs.results(
        model,
        lambda source: map_parts(source, weighed, model.sample_rate, inputs.apart, model.gather),
        options.by == "path",
    ):
        yield name, speaker, found and Evidence(np.array(found[0]), np.array(found[1]), np.array(found[2]), found[3])


def _of_vectors(model: "Model", paths: list[str]) -> "Iterator[tuple[str, str, Evidence | None]]":
    """A `utt2spk` beside a table names its speakers."""
    from isogloss.io.tables import open_vectors, stack_vectors
    from isogloss.io.text_tables import read_pairs

    for path in map(Path, paths):
        if path.suffix not in (".scp", ".ark"):
            raise InputError(f"this model classifies vectors, and {path} is not an scp or ark file of them")
        keys, listed = list(table := open_vectors(path)), path.with_name("utt2spk")
        speakers = read_pairs(listed) if listed.exists() else {}
        for key, evidence in zip(keys, model.evidence_of_vectors(stack_vectors(table, keys, path)), strict=True):
            yield key, speakers.get(key, key), evidence


def main(options: Namespace) -> int:
    from isogloss.inference.evidence import MIXED

    model, by_speaker = isogloss.load(options.model), options.by == "speaker"
    chosen, inputs = chosen_classes(model, options), None if model.takes_vectors else Inputs(options, by_speaker)
    shown = [model.classes[column] for column in model.columns(chosen)] * options.all
    if not options.json:
        print(to_tsv([[options.by, "label", "probability", *shown]]), end="", flush=True)
    speakers, labels = defaultdict(list), set()
    for name, speaker, evidence in _of_audio(model, inputs, options) if inputs else _of_vectors(model, options.inputs):
        if by_speaker:
            speakers[speaker].append(evidence)
        else:
            labels.add((answer := model.decide(evidence, options.closed_set, chosen)).label)
            print(_line(name, answer, shown, options), end="", flush=True)
    for speaker, parts in speakers.items():
        print(_line(speaker, model.decide_pooled(parts, options.closed_set, chosen), shown, options), end="")
    if MIXED in labels - set(model.classes):
        log.info("%s means that a man and a woman both speak: isogloss segment gives the times of each", MIXED)
    return 1 if inputs and inputs.failures else 0
