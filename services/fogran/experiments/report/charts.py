"""Figures at the width of a paper's page. Colour never stands alone, and names stay text."""

import io
import textwrap
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from fogran.arrays import Array
from fogran.columns import UNBOUNDED, Bounds, printable
from fogran.experiments.groups import Group, board_of
from fogran.experiments.report.fonts import families_for
from fogran.statistics import Estimate, defined_mean, estimate

Item = TypeVar("Item")
Value = Estimate | float | None
FORMATS = ("pdf", "svg", "png")
# Okabe and Ito's palette for the colour-blind, less its yellow, which is faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "os^Dv<>PX*h"  # the lengths share no factor, so 77 series all look different
DASHES = ("-", "--", "-.", ":")
LEVEL_DASHES = (
    (6, 2),
    (1, 2),
    (6, 2, 1, 2),
    (3, 5),
    (14, 3),
    (6, 2, 1, 2, 1, 2),
    (14, 2, 3, 2),
    (1, 5),
)
GREY = "#555555"
_WIDTH_IN, _HEIGHT_IN = 6.5, 3.4
_CURVE_POINTS, _MOST_MARKED, _MOST_EVENTS = 200, 16, 200
_STYLE = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlesize": 9,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "lines.linewidth": 1.4,
    "lines.markersize": 4.5,
    "errorbar.capsize": 2,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.hashsalt": "fogran",
    "savefig.dpi": 150,
}
_NO_DATE = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}


@dataclass(frozen=True)
class Chart:
    name: str  # of its files
    title: str
    draw: Callable[[Figure], None]
    caption: str = ""
    height_in: float = _HEIGHT_IN

    def images(self) -> tuple[dict[str, bytes], set[str]]:
        """By format, with the characters that no installed font could draw.

        The user's own matplotlib settings play no part.
        """
        images = {}
        with matplotlib.rc_context(), warnings.catch_warnings():
            matplotlib.rcdefaults()
            matplotlib.rcParams.update(_STYLE)  # type: ignore[arg-type]
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure = Figure((_WIDTH_IN, self.height_in), layout="constrained")
            self.draw(figure)
            texts = figure.findobj(Text)
            families, missing = families_for("".join(text.get_text() for text in texts))
            for text in texts:
                text.set_fontfamily(families)
            for suffix in FORMATS:
                image = io.BytesIO()
                figure.savefig(image, format=suffix, metadata=_NO_DATE[suffix])
                figure.set_layout_engine("none")  # the slow part, and the same in every format
                images[suffix] = image.getvalue()
        return images, missing


@dataclass(frozen=True)
class Series:
    label: str
    x: Sequence[float]
    y: Sequence[Value]
    bounds: Bounds = UNBOUNDED  # no interval is drawn past these


class EventMark(NamedTuple):
    text: str
    x: float
    until_x: float | None = None


class Panel(NamedTuple):
    series: Sequence[Series]
    levels: Mapping[str, float]
    marks: Sequence[EventMark] = ()


class Look(NamedTuple):
    colour: str
    marker: str
    dashes: str


def look(index: int) -> Look:
    return Look(*(choices[index % len(choices)] for choices in (COLOURS, MARKERS, DASHES)))


def pages(items: Sequence[Item]) -> list[Sequence[Item]]:
    """More lines than colours could not be told apart, so they go on further charts."""
    return [items[start : start + len(COLOURS)] for start in range(0, len(items), len(COLOURS))]


def lines(
    name: str,
    title: str,
    series: Sequence[Series],
    x_label: str,
    y_label: str,
    caption: str = "",
    *,
    levels: Mapping[str, float] | None = None,
    marks: Sequence[EventMark] = (),
    factor: float = 1,
    log_x: bool = False,
    log_y: bool = False,
) -> Chart:
    """Short series get error bars, long ones a band. `levels` are horizontal reference lines."""

    only = {"": Panel(series, levels or {}, marks)}
    return panels(
        name, title, only, x_label, y_label, caption, factor=factor, log_x=log_x, log_y=log_y
    )


def panels(
    name: str,
    title: str,
    by_heading: Mapping[str, Panel],
    x_label: str,
    y_label: str,
    caption: str = "",
    *,
    factor: float = 1,
    log_x: bool = False,
    log_y: bool = False,
    same_y: bool = False,
) -> Chart:
    """Line charts side by side. They share the first one's legend, so list their lines alike."""

    def draw(figure: Figure) -> None:
        row = figure.subplots(1, len(by_heading), squeeze=False, sharey=same_y)[0]
        keys = []
        for axes, (heading, panel) in zip(row, by_heading.items(), strict=True):
            axes.set(title=heading, xlabel=x_label)
            keys.append(_plot_panel(axes, panel, factor))
            if log_x or max((x for each in panel.series for x in each.x), default=0) >= 1e4:
                scale(axes, "x", log_x)
            if log_y:
                scale(axes, "y", log=True)
        row[0].set_ylabel(y_label)
        legend(figure, keys[0])

    series, levels, _ = next(iter(by_heading.values()))
    labels = [*(each.label for each in series), *levels]
    return Chart(name, title, draw, caption, height_with_legend(labels))


def _plot_panel(axes: Axes, panel: Panel, factor: float) -> list[tuple[str, Artist]]:
    handles = [
        (each.label, plot_series(axes, each, index, factor))
        for index, each in enumerate(panel.series)
    ]
    for index, (label, level) in enumerate(panel.levels.items()):
        dashes = 0, LEVEL_DASHES[index % len(LEVEL_DASHES)]
        handles.append((label, axes.axhline(level * factor, c=GREY, ls=dashes, lw=0.9)))
    _plot_marks(axes, panel.marks[:_MOST_EVENTS])
    return handles


def _plot_marks(axes: Axes, marks: Sequence[EventMark]) -> None:
    """Marks that are too close to be named apart share the first one's name."""
    crowds: list[list[EventMark]] = []
    for mark in marks:
        axes.axvline(mark.x, c=GREY, lw=0.6)
        if mark.until_x is not None:
            axes.axvspan(mark.x, mark.until_x, color=GREY, alpha=0.12, lw=0)
    for mark in marks:
        if not crowds or mark.x - crowds[-1][0].x > 0.025 * np.ptp(axes.get_xlim()):
            crowds.append([])
        crowds[-1].append(mark)
    for first, *others in crowds:
        text = textwrap.shorten(printable(first.text), 40, placeholder="…")
        axes.annotate(
            text + f", and {len(others)} more" * bool(others),
            (first.x, 0),
            (2, 4),
            xycoords=("data", "axes fraction"),
            textcoords="offset points",
            rotation=90,
            va="bottom",
            fontsize=7,
            bbox={"fc": "white", "alpha": 0.7, "lw": 0, "pad": 0.5},
        ).set_in_layout(False)


def dots(
    name: str,
    title: str,
    values: Mapping[str, Value],
    x_label: str,
    caption: str = "",
    *,
    factor: float = 1,
    bounds: Bounds = UNBOUNDED,
) -> Chart:
    """One row for each name: a mean with its interval."""

    def draw(figure: Figure) -> None:
        axes, rows = figure.subplots(), range(len(values))
        means, reach = intervals(list(values.values()), factor, bounds)
        axes.errorbar(means, rows, xerr=reach, fmt="o", color=COLOURS[0])
        axes.set_yticks(rows, [shortened(label) for label in values])
        axes.set(xlabel=x_label, ylim=(len(values) - 0.5, -0.5))

    return Chart(name, title, draw, caption, 0.7 + 0.28 * len(values))


def curve(
    group: Group,
    measure: str,
    source: Literal["metrics", "checks"] = "metrics",
    points: int = _CURVE_POINTS,
) -> Series:
    """A measure against steps, over the group's seeds. Long curves are averaged in bins."""
    tables = [rows for rows in getattr(group, source) if rows and measure in rows[0]]
    length = min(map(len, tables), default=0)
    if not length:
        return Series(group.name, [], [])
    values = np.array([[row[measure] for row in rows[:length]] for rows in tables])  # [seeds, rows]
    if not np.isfinite(values).any():  # such as the loss of an agent that learns nothing
        return Series(group.name, [], [])
    steps = np.array([row["step"] for row in tables[0][:length]])
    bins = np.array_split(np.arange(length), min(length, points))
    return Series(
        group.name,
        [float(steps[rows].mean()) for rows in bins],
        [estimate([defined_mean(seed[rows]) for seed in values]) for rows in bins],
        board_of([group]).column(measure).bounds,
    )


def plot_series(
    axes: Axes, series: Series, index: int, factor: float = 1, joined: bool = True
) -> Artist:
    means, reach = intervals(series.y, factor, series.bounds)
    colour, marker, dashes = look(index)
    (line,) = axes.plot(series.x, means, c=colour, ls=dashes if joined else "", marker=marker)
    if len(means) <= _MOST_MARKED or not joined:
        axes.errorbar(series.x, means, reach, fmt="none", color=colour, linewidth=0.9)
    else:
        line.set_markevery((0.03 * (index % 5), 0.15))
        low, high = means - reach[0], means + reach[1]
        axes.fill_between(series.x, low, high, color=colour, alpha=0.18, linewidth=0)
    return line


def split(values: Sequence[Value], factor: float = 1) -> Array:
    """[2, n]: means, and the half widths of their intervals. NaN where there is none."""
    pairs = [
        (each["mean"], each["ci95"]) if isinstance(each, dict) else (each, None) for each in values
    ]
    return np.array(pairs, float).reshape(-1, 2).T * factor


def intervals(values: Sequence[Value], factor: float, bounds: Bounds) -> tuple[Array, Array]:
    """Means [n], and how far their intervals reach down and up [2, n], within the bounds."""
    means, half_widths = split(values)
    room = np.array([means - bounds[0], bounds[1] - means])
    return means * factor, np.minimum(half_widths, room.clip(min=0)) * factor


def scale(axes: Axes, which: Literal["x", "y"], log: bool) -> None:
    """Call it after plotting. Ticks read 20k: a log axis's usual ones are mathematics."""
    axes.set(**{f"{which}scale": "log" if log else "linear"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    engineering = EngFormatter(sep="")
    axis.set_major_formatter(lambda x, _: engineering(x) if abs(x) >= 1000 else f"{x:g}")
    axis.set_minor_formatter(NullFormatter())
    low, high = axis.get_data_interval()
    if log and high < 300 * low:  # too few powers of ten to read the axis by
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))


def legend(figure: Figure, handles: Sequence[tuple[str, Artist]]) -> None:
    """Below the axes, where it hides nothing."""
    if not handles:
        return
    labels = [shortened(label) for label, _ in handles]
    # Set afterwards, because matplotlib may take a leading underscore to mean "leave out".
    drawn = figure.legend(
        [handle for _, handle in handles],
        ["-"] * len(labels),
        loc="outside lower center",
        ncols=_legend_columns(labels),
        handlelength=3,
    )
    for text, label in zip(drawn.get_texts(), labels, strict=True):
        text.set_text(label)


def height_with_legend(labels: Sequence[str]) -> float:
    """In inches, so that a long legend does not squeeze the axes."""
    shown = [shortened(label) for label in labels] or [""]
    lines = sum(label.count("\n") + 1 for label in shown)
    return _HEIGHT_IN + 0.17 * -(-lines // _legend_columns(shown))


def _legend_columns(labels: Sequence[str]) -> int:
    return max(1, min(4, 95 // (max(map(len, labels)) + 8)))


def shortened(label: str) -> str:
    """At most two lines, keeping the end, where the labels of a grid differ."""
    label = printable(label)
    return textwrap.fill(label if len(label) <= 80 else f"{label[:29]}…{label[-50:]}", 50)
