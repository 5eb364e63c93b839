"""What the commands that hear recordings share: their arguments, and working through the inputs."""

import logging
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Any

from isogloss.errors import InputError
from isogloss.io.program import Program, names
from isogloss.parallel import ordered_map, progress

if TYPE_CHECKING:
    from isogloss.corpora.unlabelled import Input
    from isogloss.inference.model import Model
    from isogloss.io.utterances import Source

log = logging.getLogger(__name__)

APART, MIX = "apart", "mix"


def add_model(program: Program) -> None:
    program.argument("model", "a model directory, such as my-recipe/exp/model, or accent or gender for a shipped one")


def add_inputs(program: Program) -> None:
    program.option("channel", APART, "left, right, a number from 0, mix, or apart where they hold different speakers")
    program.option("tier", "", "the one tier or speaker to take from each annotation")
    add_model(program)
    program.argument(
        "inputs",
        "audio files, - for standard input, folders to search at any depth, TextGrid, ELAN or RTTM files, sheets, "
        "Kaldi data directories or a wav.scp (whose commands are run)",
        nargs="+",
    )


def add_choice(program: Program) -> None:
    program.option("closed-set", False, "always answer the nearest class, and never unknown or mixed")
    program.option("classes", "", "the classes to choose among, such as uk,usa")


def chosen_classes(model: "Model", options: Namespace) -> list[str]:
    from isogloss.corpora.listing import class_words, named_classes

    model.columns(chosen := named_classes(class_words(names(options.classes)), model.classes))
    return chosen


def channel_number(text: str) -> int | None:
    sides = {"left": 0, "right": 1, APART: None, MIX: None}
    if text.lower() not in sides and not text.isdecimal():
        raise InputError(f"--channel should be left, right, a number from 0, {MIX} or {APART}, and not '{text}'")
    return int(text) if text.isdecimal() else sides[text.lower()]


class Inputs:
    """A bad input is named and counted, and the others go on."""

    def __init__(self, options: Namespace, by_speaker: bool = False) -> None:
        self.failures, self.apart = 0, options.channel.lower() == APART
        self._channel = channel_number(options.channel)
        self._found = [each for name in options.inputs for each in self._at(name, options.tier, by_speaker)]

    def _at(self, name: str, tier: str, by_speaker: bool) -> "list[Input | str]":
        from isogloss.corpora.unlabelled import inputs_at

        try:
            return [*inputs_at(name, tier, by_speaker)] or [f"{name}: it holds no audio files"]
        except (InputError, OSError) as error:
            return [str(error) if str(error).startswith(name) else f"{name}: {error}"]

    def results(
        self, model: "Model", function: "Callable[[Source], list[tuple[str, Any]]]", is_printing: bool = True
    ) -> Iterator[tuple[str, str, Any]]:
        """Each part's name, speaker and result. `function` gives a recording's parts, with what JSON can carry."""
        from isogloss.devices import device_name
        from isogloss.forks import forked_map

        def worked(found: "Input | str") -> list[tuple[str | None, str, Any]]:
            if isinstance(found, str):
                return [(None, "", found)]
            (location, parts), speakers = found
            if self._channel is not None:
                parts = [
                    (name, replace(part, channel=self._channel) if part.channel is None else part)
                    for name, part in parts
                ]
            return [
                (None, "", str(result) if str(result).startswith(f"cannot read {name}:") else f"{name}: {result}")
                if isinstance(result, InputError)
                else (name, speakers.get(name) or name, result)
                for name, result in function((location, parts))
            ]

        # An encoder or a GPU works outside the interpreter's lock, and would not survive a fork.
        done = (ordered_map if model.encoders or device_name() != "cpu" else forked_map)(worked, self._found)
        # Lines on a terminal are progress enough.
        shown = done if is_printing and sys.stdout.isatty() else progress(done, "files", len(self._found))
        for name, speaker, result in chain.from_iterable(shown):
            if name is None:
                log.error("%s", result)
                self.failures += 1
            else:
                yield name, speaker, result
