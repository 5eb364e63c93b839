"""Tell the accent or gender of recordings with a trained model."""

import json
import logging
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import isogloss
from isogloss.errors import InputError
from isogloss.files import to_tsv
from isogloss.kaldi.options import Program
from isogloss.kaldi.text_tables import read_pairs
from isogloss.parallel import ordered_map, progress

if TYPE_CHECKING:
    from isogloss.model import Answer

log = logging.getLogger(__name__)

program = Program(__doc__, "isogloss classify")
program.option("json", False, "print JSON lines in place of TSV")
program.option("all", False, "print every class's probability too")
program.argument("model", "a model directory, such as my-recipe/exp/model, or gender for the shipped one")
program.argument(
    "inputs", "audio files, folders to search at any depth, or a wav.scp (whose commands are run)", nargs="+"
)

Source = tuple[str, str | Path | InputError]


def _sources(name: str) -> Iterator[Source]:
    from isogloss.corpora.folders import audio_files

    path = Path(name)
    try:
        if path.is_dir():
            found: list[Source] = [(str(file), file) for file in audio_files(path)]
        else:
            found = list(read_pairs(path).items()) if path.suffix == ".scp" else [(name, path)]
        yield from found or [(name, InputError("it holds no audio files"))]
    except (InputError, OSError) as error:
        yield name, InputError(error)


def _line(name: str, answer: "Answer", classes: list[str], options: Namespace) -> str:
    if options.json:
        more = {"probabilities": answer.probabilities} if options.all else {}
        return json.dumps({"path": name, "label": answer.label, "probability": answer.probability, **more}) + "\n"
    numbers = [answer.probability, *(answer.probabilities.get(label) for label in classes)]
    return to_tsv([[name, answer.label, *("" if number is None else f"{number:.6f}" for number in numbers)]])


def main(options: Namespace) -> int:
    from isogloss.audio import read_audio
    from isogloss.devices import device_name
    from isogloss.forks import forked_map

    model = isogloss.load(options.model)
    sources = [source for name in options.inputs for source in _sources(name)]
    classes = model.classes if options.all else []

    def judged(source: Source) -> tuple[bool, str]:
        """Whether it could be judged, and its line or its fault."""
        name, location = source
        try:
            if isinstance(location, InputError):
                raise location
            return True, _line(name, model.answer(read_audio(location, model.sample_rate)), classes, options)
        except InputError as error:
            return False, str(error) if str(error).startswith(f"cannot read {name}:") else f"{name}: {error}"

    if not options.json:
        sys.stdout.write(to_tsv([["path", "label", "probability", *classes]]))
    # An encoder or a GPU works outside the interpreter's lock, and would not survive a fork.
    answers = (ordered_map if model.encoders or device_name() != "cpu" else forked_map)(judged, sources)
    failed = 0
    for is_answer, text in answers if sys.stdout.isatty() else progress(answers, "files", len(sources)):
        if is_answer:
            print(text, end="", flush=True)
        else:
            log.error("%s", text)
            failed += 1
    return 1 if failed else 0
