"""The audio of a data directory's utterances."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from isogloss.errors import InputError
from isogloss.io.audio import Audio, read_audio
from isogloss.io.data_dir import DataDir, Segment
from isogloss.parallel import ordered_map, progress

Result = TypeVar("Result")
Source = tuple[str | Path, list[tuple[str, Segment]]]  # a recording, and its parts by name

_OVERSHOOT_SECONDS = 0.5  # as in Kaldi's extract-segments


def _cut(audio: Audio, segment: Segment) -> Audio:
    if max(segment.start, segment.end) > audio.seconds + _OVERSHOOT_SECONDS:
        raise InputError(f"its segment runs past the end of {segment.recording}, which lasts {audio.seconds:.2f} s")
    end = None if segment.end < 0 else round(segment.end * audio.rate)
    return replace(audio, samples=audio.samples[round(segment.start * audio.rate) : end])


def map_parts(
    source: Source, function: Callable[[Audio], Result], rate: int | None
) -> list[tuple[str, Result | InputError]]:
    """Each part with `function` of its audio, or with the reason why that could not be had."""
    (location, parts), results = source, dict[str, Result | InputError]()
    for channel in dict.fromkeys(segment.channel for _, segment in parts):
        own = {name: segment for name, segment in parts if segment.channel == channel}
        try:
            audio = read_audio(location, rate, channel)
        except InputError as error:
            results |= dict.fromkeys(own, error)
            continue
        for name, segment in own.items():
            try:
                results[name] = function(_cut(audio, segment))
            except InputError as error:
                results[name] = error
    return [(name, results[name]) for name, _ in parts]


def map_utterances(
    data: DataDir, function: Callable[[Audio], Result], rate: int | None = None
) -> Iterator[tuple[str, Result | InputError]]:
    """`map_parts` of every recording."""
    sources = [(data.wav[recording], parts) for recording, parts in data.by_recording().items()]
    for results in progress(
        ordered_map(lambda each: map_parts(each, function, rate), sources), "recordings", len(sources)
    ):
        yield from results
