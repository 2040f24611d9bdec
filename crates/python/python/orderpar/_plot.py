"""Lays out plots with matplotlib. The `orderpar` crate has decided what they show."""

import textwrap
from collections.abc import Sequence
from functools import partial
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text

from . import _marks
from ._marks import Json, Palette, Sample
from ._text import text, words

# The width of a column of Physical Review, in inches.
COLUMN = 3.375

# Heights, as shares of the width.
MAIN_HEIGHT = 0.64
RESIDUAL_HEIGHT = 0.22

# Each holds unless the user's style sets it.
PAPER: dict[Any, Any] = {
    "figure.figsize": (COLUMN, COLUMN),
    "figure.dpi": 170,
    "font.size": 8,
    "axes.linewidth": 0.6,
    "axes.titlesize": "medium",
    "axes.formatter.limits": (-3, 5),
    "axes.formatter.use_mathtext": True,
    "legend.fontsize": "small",
    "legend.frameon": False,
    "legend.columnspacing": 1.0,
    "legend.handlelength": 1.8,
    "legend.handletextpad": 0.5,
    "legend.labelspacing": 0.3,
    "lines.linewidth": 1.0,
    "lines.markersize": 2.8,
    "lines.markeredgewidth": 0.5,
    "xtick.direction": "in",
    "ytick.direction": "in",
    "xtick.top": True,
    "ytick.right": True,
}


def draw(plots: list[Json], given: Sequence[Axes] | None, residuals: bool) -> Figure:
    """Draws `plots` into the axes `given`, or else one below the other in a new figure."""
    if given is not None:
        for plot, axes in zip(plots, given, strict=False):
            draw_beside(plot, axes)
        figure = given[0].figure.figure
        assert isinstance(figure, Figure)
        return figure
    with mpl.rc_context(style()):
        return new_figure(plots, residuals)


def draw_beside(plot: Json, axes: Axes) -> None:
    """Draws into axes that may hold a user's curves, and keeps their entries in the legend."""
    found, names = axes.get_legend_handles_labels()
    entries: list[tuple[Sample, str]] = list(zip(found, names, strict=True))
    if shown := axes.get_legend():
        pairs = zip(shown.legend_handles, (it.get_text() for it in shown.get_texts()), strict=True)
        entries += [(sample, name) for sample, name in pairs if sample and name not in names]
    for sample, name in zip(*draw_plot(plot, [axes], _marks.palette_of(axes)), strict=True):
        if type(sample) is tuple:
            # A later `legend()` finds only what has a label.
            sample[0].set_label(name)
        elif any(name == known for _, known in entries):
            continue
        entries.append((sample, name))
    if entries:
        samples, labels = zip(*entries, strict=True)
        add_legend(axes, samples, labels, fontsize=style().get("legend.fontsize"))


def add_legend(
    axes: Axes, samples: Sequence[Sample], labels: Sequence[str], **options: Any
) -> Legend:
    """The labels are set afterwards, since matplotlib 3.9 drops one that begins with `_`."""
    legend = axes.legend(samples, [""] * len(labels), **options)
    for shown, label in zip(legend.get_texts(), labels, strict=True):
        shown.set_text(label)
    return legend


def style() -> dict[Any, Any]:
    """Those of our settings that the user has left alone."""
    return {key: it for key, it in PAPER.items() if mpl.rcParams[key] == mpl.rcParamsDefault[key]}


def new_figure(plots: list[Json], residuals: bool) -> Figure:
    """Each plot takes a row for each panel, and one for its legend, where that hides no data."""
    width = mpl.rcParams["figure.figsize"][0]
    line = 1.3 * mpl.rcParams["font.size"] / 72
    figure = plt.figure(layout="constrained")
    if "inline" in mpl.get_backend():
        # A notebook would show it twice: as a cell's value, and as a figure that is still open.
        vars(figure)["_repr_html_"] = partial(plt.close, figure)
    counts = [2 if residuals and plot["residuals"] else 1 for plot in plots]
    grid = figure.add_gridspec(sum(counts) + len(plots), 1, hspace=0)
    heights: list[float] = []
    for plot, count in zip(plots, counts, strict=True):
        main = figure.add_subplot(grid[len(heights)])
        below = [figure.add_subplot(grid[len(heights) + 1], sharex=main) for _ in range(count - 1)]
        samples, labels = draw_plot(plot, [main, *below])
        # Ticks are made again when the figure is saved, by which time our font size is gone.
        for axes in [main, *below]:
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_tick_params(which="both", labelsize=axis.get_offset_text().get_fontsize())
        shrink_to(main.yaxis.label, MAIN_HEIGHT * width)
        figure.align_ylabels([main, *below])
        room = figure.add_subplot(grid[len(heights) + count], label="legend")
        room.set_axis_off()
        room.set_navigate(False)
        remarks = textwrap.fill(" ".join(plot["remarks"]), int(2.3 * width / line))
        height = legend_in(room, samples, labels, words(remarks))
        heights += [MAIN_HEIGHT * width, RESIDUAL_HEIGHT * width][:count] + [height + 0.5 * line]
    grid.set_height_ratios(heights)
    titles = sum(plot["has_own_title"] for plot in plots)
    figure.set_figheight(sum(heights) + line * (4 * len(plots) + 2 * titles))
    return figure


def shrink_to(label: Text, inches: float) -> None:
    """Lowers the font of an upright label that is longer than its axis."""
    figure = label.get_figure()
    assert figure is not None
    length = label.get_window_extent().height / figure.dpi
    if length > inches:
        label.set_fontsize(float(label.get_fontsize()) * inches / length)


def legend_in(room: Axes, samples: list[Sample], labels: list[str], remarks: str) -> float:
    """Fills `room` with as many columns as fit across the figure. Returns the height in inches."""
    figure = room.figure
    across = mpl.transforms.blended_transform_factory(figure.transSubfigure, room.transAxes)

    def legend(columns: int) -> Legend:
        made = add_legend(
            room,
            samples,
            labels,
            ncols=columns,
            loc="center",
            bbox_to_anchor=(0.5, 0.5),
            bbox_transform=across,
            borderpad=0,
            title=remarks or None,
            title_fontsize=mpl.rcParams["legend.fontsize"],
        )
        made.set_in_layout(False)
        return made

    if not labels and not remarks:
        return 1e-3
    boxes = (legend(columns).get_window_extent() for columns in (4, 3, 2, 1))
    box = next((it for it in boxes if it.width < 0.98 * figure.bbox.width), None)
    return float((box or legend(1).get_window_extent()).height / figure.dpi)


def draw_plot(
    plot: Json, panels: list[Axes], palette: Palette | None = None
) -> tuple[list[Sample], list[str]]:
    """Draws the main panel, and the residuals if there are axes for them. Returns the legend."""
    entries: list[tuple[Sample, str]] = []
    for axes, panel in zip(panels, [plot["main"], plot["residuals"]], strict=False):
        set_axis(axes, axes.xaxis, plot["x"])
        set_axis(axes, axes.yaxis, panel["y"])
        draw_background(axes, plot, panel)
        bands = sum(bool(it["band"]) for it in panel["series"]) if panel is plot["residuals"] else 1
        for series in panel["series"]:
            sample = _marks.draw_series(axes, series, palette, bands)
            if series["label"] and sample:
                entries.append((sample, text(series["label"])))
    main = panels[0]
    if len(panels) > 1:
        main.set_xlabel("")
        main.tick_params(which="both", labelbottom=False)
    if plot["has_own_title"]:
        main.set_title(text(plot["title"]), wrap=True)
    for rule in plot["rules"]:
        if rule["label"]:
            name_rule(main, rule)
    for key in plot["keys"]:
        if len(panels) > 1 or not key["mark"].startswith(("residual", "tolerance")):
            entries.append((_marks.sample_of(key, palette), text(key["label"])))
    return [entry[0] for entry in entries], [entry[1] for entry in entries]


def set_axis(axes: Axes, axis: Axis, wanted: Json) -> None:
    name, (low, high) = "x" if axis is axes.xaxis else "y", wanted["range"]
    # Axes that hold something already keep it in view.
    if axes.has_data() and getattr(axes, f"get_{name}scale")() == scale_of(wanted):
        low, high = min(low, axis.get_view_interval()[0]), max(high, axis.get_view_interval()[1])
    axes.set(**{f"{name}scale": scale_of(wanted), f"{name}label": text(wanted["label"])})
    axes.set(**{f"{name}lim": (low, high)})
    if wanted["log"] and high < 100 * low:
        # Too few decades to read by their labels alone.
        is_narrow = high < 5 * low
        even = ticker.MaxNLocator(5, steps=[1, 2, 5, 10], integer=wanted["is_whole"])
        axis.set_major_locator(even if is_narrow else ticker.LogLocator(subs=(1, 2, 5)))
        axis.set_minor_formatter(ticker.NullFormatter())
        axis.set_major_formatter(ticker.FuncFormatter(short_number))
        if wanted["is_whole"] and low < 10:
            axis.set_minor_locator(ticker.NullLocator())
    elif wanted["is_whole"] and not wanted["log"]:
        axis.set_major_locator(ticker.MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))


def scale_of(axis: Json) -> str:
    return "log" if axis["log"] else "linear"


def short_number(value: float, _position: int) -> str:
    if 1e-3 <= value < 1e5:
        return f"${value:g}$"
    mantissa, exponent = f"{value:e}".split("e")
    factor = "" if float(mantissa) == 1 else rf"{float(mantissa):g}{{\times}}"
    return f"${factor}10^{{{int(exponent)}}}$"


def draw_background(axes: Axes, plot: Json, panel: Json) -> None:
    left, right = plot["x"]["range"]
    for shade in plot["shades"]:
        start, end = shade["range"]
        span = (left if start is None else max(start, left), right if end is None else end)
        axes.axvspan(*span, **_marks.SHADE, alpha=_marks.BAND_OPACITY * shade["share"])
    for rule in plot["rules"]:
        colour = _marks.looks(rule["style"])[0]["color"]
        axes.axvline(rule["x"], **{**_marks.rule(), "color": colour})
    low, high = panel["y"]["range"]
    if min(-low, high) > 0.06 * (high - low):
        axes.axhline(0, **_marks.ink(linewidth=0.4, alpha=0.6, zorder=1))


def name_rule(axes: Axes, rule: Json) -> None:
    shift, end = (-2, "right") if rule["is_label_on_the_left"] else (2, "left")
    axes.annotate(
        text(rule["label"]),
        xy=(rule["x"], 1),
        xycoords=axes.get_xaxis_transform(),
        xytext=(shift, -5),
        textcoords="offset points",
        ha=end,
        va="top",
    )
