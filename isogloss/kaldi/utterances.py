"""The audio of a data directory's utterances."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from isogloss.audio import Audio, read_audio
from isogloss.errors import InputError
from isogloss.kaldi.data_dir import DataDir, Segment
from isogloss.parallel import ordered_map, progress

Result = TypeVar("Result")

_OVERSHOOT_SECONDS = 0.5  # as in Kaldi's extract-segments


def _cut(audio: Audio, segment: Segment) -> Audio:
    if max(segment.start, segment.end) > audio.seconds + _OVERSHOOT_SECONDS:
        raise InputError(f"its segment runs past the end of {segment.recording}, which lasts {audio.seconds:.2f} s")
    end = None if segment.end < 0 else round(segment.end * audio.rate)
    return Audio(audio.samples[round(segment.start * audio.rate) : end], audio.rate, audio.original_rate)


def map_utterances(
    data: DataDir, function: Callable[[Audio], Result], rate: int | None = None
) -> Iterator[tuple[str, Result | InputError]]:
    """Each utterance with `function` of its audio, or with the reason why that could not be had."""

    def of_recording(entry: tuple[str, list[tuple[str, Segment]]]) -> list[tuple[str, Result | InputError]]:
        recording, parts = entry
        try:
            audio = read_audio(data.wav[recording], rate)
        except InputError as error:
            return [(utterance, error) for utterance, _ in parts]
        results: list[tuple[str, Result | InputError]] = []
        for utterance, segment in parts:
            try:
                results.append((utterance, function(_cut(audio, segment))))
            except InputError as error:
                results.append((utterance, error))
        return results

    recordings = data.by_recording()
    for results in progress(ordered_map(of_recording, recordings.items()), "recordings", len(recordings)):
        yield from results
