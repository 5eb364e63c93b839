"""The audio of a data directory's utterances."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from isogloss.errors import InputError
from isogloss.io.audio import OVERSHOOT_SECONDS, Audio, Location, Stream, stream_audio
from isogloss.io.data_dir import DataDir, Segment
from isogloss.parallel import ordered_map, progress

Result = TypeVar("Result")
Source = tuple[Location, list[tuple[str, Segment]]]  # a recording, and its parts by name


def _cut(audio: Audio, segment: Segment) -> Audio:
    if max(segment.start, segment.end) > audio.seconds + OVERSHOOT_SECONDS:
        raise InputError(f"its segment runs past the end of {segment.recording}, which lasts {audio.seconds:.2f} s")
    end = None if segment.end < 0 else round(segment.end * audio.rate)
    return replace(audio, samples=audio.samples[round(segment.start * audio.rate) : end])


def _is_whole(source: Source) -> bool:
    return [replace(segment, channel=None, recording="") for _, segment in source[1]] == [Segment("")]


def _by_channel(
    name: str, sounds: int, of_channel: Callable[[int], Result], has_speech: Callable[[Result], object]
) -> list[tuple[str, Result | InputError]]:
    """A recording's channels as parts of their own, if several hold speech."""
    found = {f"{name}#channel={channel}": of_channel(channel) for channel in range(sounds if sounds > 1 else 0)}
    spoken: list[tuple[str, Result | InputError]] = [each for each in found.items() if has_speech(each[1])]
    return spoken * (len(spoken) > 1)


def map_parts(
    source: Source,
    function: Callable[[Audio], Result],
    rate: int | None,
    apart: bool = False,
    gather: Callable[[Stream], Audio] = Stream.whole,
) -> list[tuple[str, Result | InputError]]:
    """Each part with `function` of its audio, or with the reason why that could not be had.

    With `apart`, a whole recording whose channels differ gives a part for each channel that has a result.
    `gather` reads such a recording.
    """
    (location, parts), results = source, dict[str, Result | InputError]()

    def of_channel(channel: int) -> Any:
        with suppress(InputError):
            return function(stream_audio(location, rate, channel, gather))

    for channel in dict.fromkeys(segment.channel for _, segment in parts):
        own = {name: segment for name, segment in parts if segment.channel == channel}
        try:
            audio = stream_audio(location, rate, channel, gather if _is_whole(source) else Stream.whole)
        except InputError as error:
            results |= dict.fromkeys(own, error)
            continue
        if apart and _is_whole(source) and (found := _by_channel(parts[0][0], audio.sounds, of_channel, bool)):
            return found
        for name, segment in own.items():
            try:
                results[name] = function(_cut(audio, segment))
            except InputError as error:
                results[name] = error
    return [(name, results[name]) for name, _ in parts]


def stream_parts(
    source: Source, use: Callable[[Stream], Result], rate: int, apart: bool, has_speech: Callable[[Result], object]
) -> list[tuple[str, Result | InputError]]:
    """As `map_parts`, but a whole recording is never in memory at once."""
    location, parts = source
    name, first = parts[0]
    try:
        if _is_whole(source):
            mixed, sounds = stream_audio(location, rate, first.channel, lambda each: (use(each), each.sounds))
            return _by_channel(
                name, sounds * apart, lambda each: stream_audio(location, rate, each, use), has_speech
            ) or [(name, mixed)]
    except InputError as error:
        return [(name, error)]
    results: list[tuple[str, Result | InputError]] = []
    for (name, audio), (_, part) in zip(map_parts(source, lambda each: each, rate), parts, strict=True):
        try:
            if isinstance(audio, InputError):
                raise audio
            stream = Stream(
                [audio.samples], rate, audio.original_rate, "", str(location), part.channel, part.start, audio.seconds
            )
            results.append((name, use(stream)))
        except InputError as error:
            results.append((name, error))
    return results


def map_utterances(
    data: DataDir, function: Callable[[Audio], Result], rate: int | None = None
) -> Iterator[tuple[str, Result | InputError]]:
    """`map_parts` of every recording."""
    sources = [(data.wav[recording], parts) for recording, parts in data.by_recording().items()]
    for results in progress(
        ordered_map(lambda each: map_parts(each, function, rate), sources), "recordings", len(sources)
    ):
        yield from results
