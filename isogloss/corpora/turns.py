"""The cells of a sheet that pick part of a recording: its start, its end and its channel."""

import math
import re
from collections.abc import Iterable

from isogloss.errors import InputError

_SIDES = {"left": 0, "l": 0, "a": 0, "right": 1, "r": 1, "b": 1}
_MIXED = ("", "both", "mono", "stereo", "all")


def seconds(cell: str) -> float:
    """From seconds, m:ss or h:mm:ss, with a point or a comma before any fraction."""
    text = cell.removesuffix("s").strip()
    if re.fullmatch(r"[1-9]\d{0,2}([.,' ]\d{3})+[.,]\d+", text) or not re.fullmatch(
        r"\+?(\d+:(?=[0-5]?\d\b)){0,2}(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?", text
    ):
        raise InputError(f"'{cell[:40]}' is not a time: write seconds, as 75.5, or h:mm:ss, as 0:01:15.5")
    return round(sum(float(part) * 60**place for place, part in enumerate(text.replace(",", ".").split(":")[::-1])), 6)


def span(start: str, end: str, duration: str) -> tuple[float, float]:
    """An end of -1 is the recording's."""
    first = seconds(start) if start else 0.0
    last = (
        -1.0
        if end == "-1"
        else seconds(end)
        if end
        else round(first + seconds(duration), 6)
        if start and duration
        else -1.0
    )
    if not math.isfinite(first + last) or 0 <= last <= first:
        raise InputError(f"it runs from {first:g} to {last:g} s, and the start should be before the end")
    return first, last


def channel_numbers(cells: Iterable[str]) -> dict[str, int | None]:
    """Each cell's channel, counting from 0. Kaldi counts so, and Praat and sox from 1: the column must show which."""
    names = {cell: re.sub(r"[.,]0+$", "", cell.lower()) for cell in cells}
    numbers = {int(name) for name in names.values() if name.isdecimal()}
    if odd := sorted(cell for cell, name in names.items() if not (name.isdecimal() or name in (*_SIDES, *_MIXED))):
        raise InputError(
            f"'{odd[0][:40]}' is not a channel: write left, right or a number. "
            "If the column means something else, rename it"
        )
    if numbers == {1}:
        raise InputError("channel 1 is the left to Praat and sox, and the right to Kaldi: write left or right")
    first = 0 if 0 in numbers else 1
    return {cell: int(name) - first if name.isdecimal() else _SIDES.get(name) for cell, name in names.items()}
