"""Writing Praat's TextGrids."""

from collections.abc import Mapping, Sequence


def format_textgrid(tiers: Mapping[str, Sequence[tuple[float, float, str]]], seconds: float) -> str:
    """Each tier's intervals are in order, and do not overlap."""
    from praatio.utilities.textgrid_io import getTextgridAsStr

    end = max([seconds, *(intervals[-1][1] for intervals in tiers.values() if intervals)])
    listed = [
        {"class": "IntervalTier", "name": name, "xmin": 0, "xmax": end, "entries": list(intervals)}
        for name, intervals in tiers.items()
    ]
    return str(getTextgridAsStr({"xmin": 0, "xmax": end, "tiers": listed}, "long_textgrid", True))
