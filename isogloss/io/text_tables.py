"""Tables of `key value` lines, such as `utt2spk` and `wav.scp`."""

from collections.abc import Mapping
from pathlib import Path

from isogloss.errors import InputError
from isogloss.io.files import read_text


def parse_pairs(text: str, source: object, allow_empty: bool = False) -> dict[str, str]:
    """Each line's first word and the rest of it. Blank lines and exact repeats are passed over."""
    pairs: dict[str, str] = {}
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        if not (fields := line.strip().split(None, 1)):
            continue
        if len(fields) == 1 and not allow_empty:
            raise InputError(
                f"{source}, line {number}: '{fields[0][:80]}' has no value; write a key, a space and its value"
            )
        key, value = fields[0], "".join(fields[1:])
        if pairs.setdefault(key, value) != value:
            raise InputError(f"{source}, line {number}: {key} is given twice, with different values; keep one")
    return pairs


def read_pairs(path: Path, allow_empty: bool = False) -> dict[str, str]:
    return parse_pairs(read_text(path), path, allow_empty)


def format_pairs(pairs: Mapping[str, object]) -> str:
    """Lines in Kaldi's order. Sorting by code point equals sorting UTF-8 by byte."""
    return "".join(f"{key} {pairs[key]}".rstrip() + "\n" for key in sorted(pairs))
