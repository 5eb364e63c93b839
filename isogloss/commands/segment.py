"""Give a timeline of recordings: the stretches of speech, each with its class."""

import json
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import astuple
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import isogloss
from isogloss.commands.inputs import Inputs, add_choice, add_inputs, chosen_classes
from isogloss.errors import InputError
from isogloss.io.files import to_tsv
from isogloss.io.program import Program

if TYPE_CHECKING:
    from isogloss.io.audio import Stream

program = Program(__doc__, "isogloss segment")
program.option("format", "tsv", "a TextGrid is of one recording", choices=("tsv", "json", "rttm", "textgrid"))
program.option("summary", False, "print each label's speaking time in place of the timeline, as TSV or JSON")
add_choice(program)
add_inputs(program)

_TIMELINE, _SUMMARY = ("path", "start", "end", "label", "probability"), ("path", "label", "seconds", "share")


def _summary(name: str, found: list[list[Any]]) -> Iterator[list[Any]]:
    times: dict[str, float] = defaultdict(float)
    for start, end, label, _ in found:
        times[label] += end - start
    return ([name, label, round(own, 3), round(own / sum(times.values()), 4)] for label, own in sorted(times.items()))


def _rttm(name: str, channel: int | None, found: list[list[Any]]) -> Iterator[str]:
    recording = "_".join(Path(name.partition("#t=")[0].partition("#channel=")[0]).stem.split())
    for start, end, label, probability in found:
        where = f"{recording} {(channel or 0) + 1} {start:.3f} {end - start:.3f}"
        yield f"SPEAKER {where} <NA> <NA> {label} {probability:.3f} <NA>\n"


def _textgrid(task: str, timelines: list[dict[str, Any]]) -> str:
    """A tier for each channel and speaker."""
    from isogloss.io.textgrid import format_textgrid

    if len({each["recording"] for each in timelines}) > 1:
        raise InputError("a TextGrid is of one recording: give one at a time, or choose another --format")
    tiers: dict[str, list[Any]] = defaultdict(list)
    for each in timelines:
        tiers[f"{task} {each['tier']}".strip()] += [tuple(stretch[:3]) for stretch in each["stretches"]]
    return format_textgrid({name: sorted(own) for name, own in tiers.items()}, max(each["end"] for each in timelines))


def main(options: Namespace) -> int:
    from isogloss.inference.timeline import stretches
    from isogloss.io.utterances import stream_parts

    if options.summary and options.format not in ("tsv", "json"):
        raise InputError("--summary is printed as tsv or json")
    model = isogloss.load(options.model)
    chosen, inputs, header = chosen_classes(model, options), Inputs(options), _SUMMARY if options.summary else _TIMELINE

    def timeline(stream: "Stream") -> dict[str, Any]:
        found = stretches(model, stream.blocks, stream.original_rate, options.closed_set, chosen)
        moved = [
            [round(each.start + stream.start, 3), round(each.end + stream.start, 3), *astuple(each)[2:]]
            for each in found
        ]
        return {
            "stretches": moved,
            "channel": stream.channel,
            "end": stream.start + stream.seconds,
            "recording": stream.name,
        }

    if options.format == "tsv":
        print(to_tsv([header]), end="")
    timelines = []
    for name, speaker, found in inputs.results(
        model,
        lambda source: stream_parts(source, timeline, model.sample_rate, inputs.apart, itemgetter("stretches")),
    ):
        rows = (
            _summary(name, found["stretches"])
            if options.summary
            else ([name, *each[:3], round(each[3], 6)] for each in found["stretches"])
        )
        if options.format == "textgrid":
            channel = "" if found["channel"] is None else f"channel {found['channel']}"
            timelines.append(found | {"tier": channel if speaker == name else speaker.rpartition("#")[2]})
        elif options.format == "rttm":
            print(*_rttm(name, found["channel"], found["stretches"]), sep="", end="", flush=True)
        elif options.format == "json":
            print(*(json.dumps(dict(zip(header, row, strict=True))) + "\n" for row in rows), sep="", end="", flush=True)
        else:
            print(to_tsv(rows), end="", flush=True)
    if timelines:
        print(_textgrid(model.task, timelines), end="")
    return 1 if inputs.failures else 0
