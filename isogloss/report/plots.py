"""The report's pictures, as SVG. Text stays text, so the browser draws any script and no label is read as markup."""

import io
import warnings
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, ParamSpec

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from isogloss.arrays import Array
from isogloss.report.tables import Table

Arguments = ParamSpec("Arguments")

_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "isogloss",
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}
_MOST_CELLS_LABELLED = 24
_MOST_POINTS = 3000
_COLOURS = matplotlib.colormaps["tab20"]  # ten strong colours, each followed by its pale twin
_MARKERS = "os^Dv"


def _as_svg(draw: Callable[Arguments, Figure]) -> Callable[Arguments, str]:
    @wraps(draw)
    def drawn(*args: Arguments.args, **kwargs: Arguments.kwargs) -> str:
        text = io.StringIO()
        # matplotlib warns of glyphs that its own font lacks, but the browser's fonts draw them.
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):
            draw(*args, **kwargs).savefig(
                text, format="svg", metadata={"Date": None, "Creator": None, "Format": None, "Type": None}
            )
        return text.getvalue()

    return drawn


def _short(label: object) -> str:
    return str(label) if len(str(label)) <= 24 else f"{str(label)[:23]}…"


@_as_svg
def heat_map(table: Table, across: str) -> Figure:
    """Of a table of percentages whose first column names the rows."""
    values = np.array([row[1:] for row in table.rows], float)
    figure = Figure(figsize=(min(12, 2.2 + 0.45 * values.shape[1]), min(12, 1.4 + 0.36 * len(values))))
    axes = figure.subplots()
    axes.pcolormesh(values, cmap="Blues", vmin=0, vmax=100, rasterized=len(values) > _MOST_CELLS_LABELLED)
    axes.invert_yaxis()
    axes.set(xlabel=across, ylabel="true accent")
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    if len(values) <= 3 * _MOST_CELLS_LABELLED:
        axes.set_xticks(
            np.arange(values.shape[1]) + 0.5,
            [_short(name) for name in table.header[1:]],
            rotation=40,
            ha="right",
            rotation_mode="anchor",
        )
        axes.set_yticks(np.arange(len(values)) + 0.5, [_short(row[0]) for row in table.rows])
    for row, column in np.argwhere(values >= 0.5) if len(values) <= _MOST_CELLS_LABELLED else ():
        value = values[row, column]
        axes.text(
            column + 0.5, row + 0.5, f"{value:.0f}", ha="center", va="center", color="white" if value > 55 else "black"
        )
    return figure


@_as_svg
def accuracy_by_size(table: Table) -> Figure:
    """Over rank for each UBM size or, where there are no ranks, over UBM size."""
    ranked = [row for row in table.rows if row[2]]
    lines = defaultdict(list)
    for size, kind, rank, _, mean, _ in ranked or table.rows:
        lines[f"{size} Gaussians" if ranked else str(kind)].append((rank if ranked else size, mean))
    figure = Figure(figsize=(6.5, 3))
    axes = figure.subplots()
    for name, points in lines.items():
        axes.plot(*zip(*points, strict=True), marker="o", label=name)
    axes.set_xticks(np.unique([point[0] for points in lines.values() for point in points]))
    axes.set(xlabel="rank" if ranked else "Gaussians", ylabel="mean balanced accuracy, %")
    figure.legend(loc="outside right upper")
    return figure


@_as_svg
def ga_progress(table: Table) -> Figure:
    figure = Figure(figsize=(6.5, 3))
    axes = figure.subplots()
    lines = []
    for name in (names := list(dict.fromkeys(row[0] for row in table.rows))):
        generation, best, mean = np.array([row[1:] for row in table.rows if row[0] == name], float).T
        lines += axes.plot(generation, best)
        axes.plot(generation, mean, linestyle=":", color=lines[-1].get_color())
    axes.set(xlabel="generation", ylabel="fitness, % (best; dotted: mean)")
    figure.legend(lines, map(_short, names), loc="outside right upper")
    return figure


@_as_svg
def confidence(measures: Mapping[str, tuple[Array, Array]]) -> Figure:
    figure = Figure(figsize=(1 + 3.6 * len(measures), 2.8))
    for axes, (name, (values, correct)) in zip(
        figure.subplots(1, len(measures), squeeze=False)[0], measures.items(), strict=True
    ):
        axes.hist([values[correct], values[~correct]], bins=12, color=["#2b6cb0", "#dd6b20"], label=["right", "wrong"])
        axes.set(xlabel=name, ylabel="answers")
        axes.legend()
    return figure


@_as_svg
def first_dimensions(table: Table, regions: Mapping[str, str]) -> Figure:
    """Accents of one region share a marker."""
    rows = table.rows[:: 1 + len(table.rows) // _MOST_POINTS]
    labels, points = np.array([row[1] for row in rows]), np.array([row[2:] for row in rows], float)
    names, groups = np.unique(labels).tolist(), sorted(set(regions.values()))
    figure = Figure(figsize=(10, 4.2))
    for axes, other in zip(figure.subplots(1, 2), (1, 2), strict=True):
        for number, name in enumerate(names):
            marker = _MARKERS[(groups.index(regions[name]) if name in regions else number // 10) % len(_MARKERS)]
            axes.scatter(
                *points[labels == name][:, [0, other]].T,
                s=14,
                alpha=0.7,
                color=_COLOURS(2 * number % 20 + number // 10 % 2),
                marker=marker,
                linewidths=0,
            )
        axes.set(xlabel="dimension 1", ylabel=f"dimension {other + 1}")
    if len(names) <= _MOST_CELLS_LABELLED:
        figure.legend(
            axes.collections,
            [_short(name) + (f" ({regions[name]})" if name in regions else "") for name in names],
            loc="outside right upper",
        )
    return figure


@_as_svg
def curves(table: Table, measure: str, evenly: bool) -> Figure:
    """A line for each row, over the numbers in the header, which are spaced `evenly` or by their values."""
    figure = Figure(figsize=(8.5, 3.2))
    axes = figure.subplots()
    places = np.arange(len(table.header) - 1) if evenly else np.array(table.header[1:], float)
    names = [str(row[0]).rpartition(": ")[2] for row in table.rows]
    for name, row in zip(names, table.rows, strict=True):
        axes.plot(
            places, np.array(row[1:], float), "--" if name.startswith("male") else "-", marker="o" if evenly else ""
        )
    if evenly:
        axes.set_xticks(places, table.header[1:])
    axes.set(xlabel=table.header[0], ylabel=measure)
    figure.legend(axes.lines, map(_short, names), loc="outside right upper")
    return figure


@_as_svg
def error_rates(table: Table) -> Figure:
    """Each of the thesis's conditions for each accent, with its interval."""
    rows = [dict(zip(table.header, row, strict=True)) for row in table.rows if "-" not in str(row[0])]
    conditions, accents = (list(dict.fromkeys(row[name] for row in rows)) for name in ("condition", "accent"))
    figure = Figure(figsize=(min(30, max(6, 0.9 * len(accents))), 3.8))
    axes = figure.subplots()
    for place, condition in enumerate(conditions):
        own = np.array(
            [[row[name] for name in ("wer", "ci_low", "ci_high")] for row in rows if row["condition"] == condition]
        )
        shifted = np.arange(len(accents)) + 0.75 * ((place + 0.5) / len(conditions) - 0.5)
        axes.errorbar(
            shifted, own[:, 0], abs(own[:, 1:] - own[:, :1]).T, fmt="o", markersize=4, linewidth=1, label=condition
        )
    axes.set_xticks(range(len(accents)), list(map(_short, accents)))
    axes.set(ylabel="word error rate, %", ylim=(0, None))
    figure.legend(loc="outside right upper")
    return figure
