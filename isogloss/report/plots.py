"""Pictures, sized for a paper's column. In SVG, text stays text: any script is drawn, and no label is markup."""

import html
import io
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from statistics import NormalDist
from typing import Any, ParamSpec
from urllib.parse import quote, unquote

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from isogloss.arrays import Array
from isogloss.report.html_page import Picture
from isogloss.report.tables import Table

Arguments = ParamSpec("Arguments")

_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "isogloss",
    "text.parse_math": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "font.size": 7,
    "lines.linewidth": 1,
    "lines.markersize": 3,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}
_MOST_CELLS_LABELLED = 24
_MOST_POINTS = 3000
_COLOURS = matplotlib.colormaps["tab20"]  # ten strong colours, each followed by its pale twin
_MARKERS = "os^DvPX*<>phd"
_LINES = ("-", "--", "-.", ":")
_COLUMN, _PAGE = 3.35, 7.0  # inches
_BELOW: Any = {"loc": "outside lower center", "ncols": 3, "columnspacing": 1, "handletextpad": 0.4}


def _with_names(svg: str) -> str:
    """A point's link, `#name:` and its quoted name, becomes the title that a browser shows for it."""
    return re.sub(
        r'(?s)<a xlink:href="#name:([^"]*)"[^>]*>(.*?)</a>',
        lambda found: f"<a>{found[2]}<title>{html.escape(unquote(found[1]))}</title></a>",
        svg,
    )


def _picture(draw: Callable[Arguments, Figure]) -> Callable[Arguments, Picture]:
    @wraps(draw)
    def drawn(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Picture:
        svg, pdf = io.StringIO(), io.BytesIO()
        # matplotlib warns of glyphs that its own font lacks, but the browser's fonts draw them.
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):
            figure = draw(*args, **kwargs)
            figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
            figure.set_layout_engine("none")  # it has been laid out, which is most of the work
            for points in (each for axes in figure.axes for each in axes.collections):
                points.set_urls([None])
            figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        return Picture(_with_names(svg.getvalue()).encode(), pdf.getvalue())

    return drawn


def _colour(number: int) -> Any:
    return _COLOURS(2 * number % 20 + number // 10 % 2)


def _short(label: object) -> str:
    return str(label) if len(str(label)) <= 24 else f"{str(label)[:23]}…"


@_picture
def heat_map(table: Table, across: str) -> Figure:
    """Of a table of percentages whose first column names the rows."""
    values = np.array([[cell or 0 for cell in row[1:]] for row in table.rows], float)
    figure = Figure(figsize=(_COLUMN if values.shape[1] <= 14 else _PAGE, min(_PAGE, 1 + 0.19 * len(values))))
    axes = figure.subplots()
    axes.pcolormesh(values, cmap="Blues", vmin=0, vmax=100, rasterized=len(values) > _MOST_CELLS_LABELLED)
    axes.invert_yaxis()
    axes.set(xlabel=across, ylabel=f"true {_short(table.header[0])}")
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


@_picture
def accuracy_by_size(table: Table) -> Figure:
    """Over rank for each UBM size or, where there are no ranks, over UBM size."""
    ranked = [row for row in table.rows if row[2]]
    lines = defaultdict(list)
    for size, kind, rank, _, mean, _ in ranked or table.rows:
        lines[f"{size} Gaussians" if ranked else str(kind)].append((rank if ranked else size, mean))
    figure = Figure(figsize=(_COLUMN, 2.6))
    axes = figure.subplots()
    for name, points in lines.items():
        axes.plot(*zip(*points, strict=True), marker="o", label=name)
    axes.set_xticks(np.unique([point[0] for points in lines.values() for point in points]))
    axes.set(xlabel="rank" if ranked else "Gaussians", ylabel="mean balanced accuracy, %")
    figure.legend(**_BELOW)
    return figure


@_picture
def ga_progress(table: Table) -> Figure:
    figure = Figure(figsize=(_COLUMN, 2.6))
    axes = figure.subplots()
    lines = []
    for name in (names := list(dict.fromkeys(row[0] for row in table.rows))):
        generation, best, mean = np.array([row[1:] for row in table.rows if row[0] == name], float).T
        lines += axes.plot(generation, best)
        axes.plot(generation, mean, linestyle=":", color=lines[-1].get_color())
    axes.set(xlabel="generation", ylabel="fitness, % (best; dotted: mean)")
    figure.legend(lines, map(_short, names), **_BELOW)
    return figure


@_picture
def confidence(measures: Mapping[str, tuple[Array, Array]]) -> Figure:
    figure = Figure(figsize=(_PAGE if len(measures) > 1 else _COLUMN, 2))
    for axes, (name, (values, correct)) in zip(
        figure.subplots(1, len(measures), squeeze=False)[0], measures.items(), strict=True
    ):
        axes.hist([values[correct], values[~correct]], bins=12, color=["#2b6cb0", "#dd6b20"], label=["right", "wrong"])
        axes.set(xlabel=name, ylabel="answers")
        axes.legend()
    return figure


@_picture
def first_dimensions(table: Table, regions: Mapping[str, str]) -> Figure:
    """Accents of one region share a marker."""
    rows = table.rows[:: 1 + len(table.rows) // _MOST_POINTS]
    labels, points = np.array([row[1] for row in rows]), np.array([row[2:] for row in rows], float)
    names, groups = np.unique(labels).tolist(), sorted(set(regions.values()))
    figure = Figure(figsize=(_PAGE, 3.6))
    for axes, other in zip(figure.subplots(1, 2), (1, 2), strict=True):
        for number, name in enumerate(names):
            marker = _MARKERS[(groups.index(regions[name]) if name in regions else number) % len(_MARKERS)]
            axes.scatter(
                *points[labels == name][:, [0, other]].T,
                s=9,
                alpha=0.7,
                color=_colour(number),
                marker=marker,
                linewidths=0,
            )
        axes.set(xlabel="dimension 1", ylabel=f"dimension {other + 1}")
    if len(names) <= _MOST_CELLS_LABELLED:
        figure.legend(
            axes.collections,
            [_short(name) + (f" ({regions[name]})" if name in regions else "") for name in names],
            **_BELOW | {"ncols": 6},
        )
    return figure


@_picture
def curves(table: Table, measure: str, evenly: bool) -> Figure:
    """A line for each row, over the numbers in the header, which are spaced `evenly` or by their values."""
    figure = Figure(figsize=(_COLUMN, 2.8))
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
    figure.legend(axes.lines, map(_short, names), **_BELOW)
    return figure


@_picture
def error_rates(table: Table) -> Figure:
    """Each of the thesis's conditions for each accent, with its interval."""
    rows = [dict(zip(table.header, row, strict=True)) for row in table.rows if "-" not in str(row[0])]
    conditions, accents = (list(dict.fromkeys(row[name] for row in rows)) for name in ("condition", "accent"))
    figure = Figure(figsize=(_PAGE, 3.2))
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
    figure.legend(**_BELOW)
    return figure


def _by_first_column(table: Table) -> dict[str, Array]:
    rows = defaultdict(list)
    for name, *values in table.rows:
        rows[str(name)].append(values)
    return {name: np.array(own, float) for name, own in rows.items()}


@_picture
def detection_errors(table: Table) -> Figure:
    """On normal deviates, as is usual."""
    deviates, ticks = np.vectorize(lambda share: NormalDist().inv_cdf(share / 100)), (0.2, 1, 5, 10, 20, 40, 60)
    figure = Figure(figsize=(_COLUMN, 3.4))
    axes = figure.subplots()
    for number, (name, rates) in enumerate(_by_first_column(table).items()):
        axes.plot(*deviates(rates.clip(0.1, 99.9)).T, _LINES[number % len(_LINES)], label=name)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(deviates(ticks), list(map(str, ticks)))
    axes.set(xlabel=table.header[1], ylabel=table.header[2], xlim=deviates([0.09, 70]), ylim=deviates([0.09, 70]))
    axes.grid(linewidth=0.3)
    figure.legend(**_BELOW)
    return figure


@_picture
def reliability(table: Table) -> Figure:
    """A marker's area shows how many answers it stands for."""
    figure = Figure(figsize=(_COLUMN, 3.4))
    axes = figure.subplots()
    axes.plot([0, 100], [0, 100], color="grey", linewidth=0.5)
    for number, (name, rows) in enumerate(_by_first_column(table).items()):
        sizes = 4 + 120 * rows[:, 2] / rows[:, 2].sum()
        axes.plot(*rows[:, :2].T, color=_colour(number), linewidth=0.5)
        axes.scatter(
            rows[:, 0], rows[:, 1], sizes, color=_colour(number), marker=_MARKERS[number % len(_MARKERS)], label=name
        )
    axes.set(xlabel=table.header[1], ylabel=table.header[2])
    figure.legend(**_BELOW)
    return figure


@_picture
def speaker_map(table: Table) -> Figure:
    """Each class has a marker of its own, besides its colour."""
    labels, points = np.array([row[1] for row in table.rows]), np.array([row[2:] for row in table.rows], float)
    names = np.unique(labels).tolist()
    figure = Figure(figsize=(_COLUMN, 3 + 0.04 * min(len(names), _MOST_CELLS_LABELLED)))
    axes = figure.subplots()
    for number, name in enumerate(names):
        own, marker = np.flatnonzero(labels == name), _MARKERS[number % len(_MARKERS)]
        shown = axes.scatter(
            points[own, 0], points[own, 1], s=10, alpha=0.75, color=_colour(number), marker=marker, linewidths=0
        )
        shown.set_urls([f"#name:{quote(f'{table.rows[place][0]}: {name}')}" for place in own.tolist()])
        if len(own) == 1:  # matplotlib draws a lone point as a plain marker, with no link
            shown.set_urls([*shown.get_urls()] * 2)
    if len(names) <= _MOST_CELLS_LABELLED:
        figure.legend(axes.collections, list(map(_short, names)), **_BELOW | {"ncols": 4})
    axes.set(xlabel=table.header[2], ylabel=table.header[3])
    return figure


@_picture
def evidence_over_time(steps: Sequence[tuple[Any, float]], words: Sequence[Any], label: str, rival: str) -> Figure:
    """In rows of ten seconds or, for a long recording, in eight rows."""
    starts, ends, values = np.array([(step.start, step.end, value) for step, value in steps]).T
    origin = min([starts[0], *(word.start for word in words[:1])])
    span = max(10, np.ceil((ends[-1] - origin) / 8))
    rows = max(1, int(np.ceil((ends[-1] - origin) / span)))
    figure = Figure(figsize=(_PAGE, 0.6 + 1.3 * rows))
    edges, heights = np.column_stack([starts, ends]), np.column_stack([values, 0 * values])
    for row, axes in enumerate(figure.subplots(rows, sharey=True, squeeze=False)[:, 0]):
        first = origin + row * span
        shown = (ends > first) & (starts < first + span)
        for side, colour in ((heights.clip(0), "#2b6cb0"), (heights.clip(max=0), "#dd6b20")):
            axes.fill_between(edges[shown].ravel(), side[shown].ravel(), step="post", color=colour, linewidth=0)
        axes.set_xlim(first, first + span if rows > 1 else ends[-1])
        for word in (word for word in words if span <= 20 and first <= word.start < first + span):
            where = {"transform": axes.get_xaxis_transform(), "ha": "center", "rotation": 90, "size": 6}
            axes.text((word.start + word.end) / 2, 1, _short(word.text), **where)
    figure.supxlabel("seconds", size=7)
    figure.suptitle(f"Evidence for {_short(label)} (up) against {_short(rival)} (down)", size=8)
    return figure
