"""The lines, points and bands of a plot, and their samples in its legend."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from matplotlib import rcParams, rcParamsDefault
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.container import ErrorbarContainer
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.typing import ColorType
from numpy.typing import NDArray

# A part of a figure, as the `orderpar` crate serialises it. JSON has null for what is not finite.
Json: TypeAlias = dict[str, Any]
Sample: TypeAlias = Artist | ErrorbarContainer | tuple[Artist, ...]
Palette: TypeAlias = Callable[[int], ColorType]

# Okabe and Ito's colours, and shapes and dashes for greyscale, as in the command's own plots.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7F7F7F"]
MARKERS = "os^DvP"
DASHES = ["-", (0, (5, 2)), (0, (1, 1.5)), (0, (5, 2, 1, 2)), (0, (2.5, 2))]

FAINT_INK = "#909090"
BAND_OPACITY = 0.16
SHADE: Json = {"color": "#B8860B", "linewidth": 0, "zorder": 0}


def ink(**more: Any) -> Json:
    return {"color": rcParams["text.color"], **more}


def rule() -> Json:
    return ink(linestyle=(0, (3, 4)), linewidth=0.7 * rcParams["lines.linewidth"], alpha=0.6)


def palette_of(axes: Axes) -> Palette | None:
    """The colour of each series in axes that hold curves already: the next of their own cycle."""

    @cache
    def colour(_index: int) -> ColorType:
        (probe,) = axes.plot([], [])
        probe.remove()
        return probe.get_color()

    return colour if axes.has_data() else None


def looks(style: Json, palette: Palette | None = None) -> tuple[Json, Json]:
    """The properties of a series' line and of its markers. The user's cycle overrides ours."""
    index = style["index"] or 0
    own: Json = {
        "color": COLOURS[index % len(COLOURS)],
        "linestyle": DASHES[index % len(DASHES)],
        "marker": MARKERS[index % len(MARKERS)],
    }
    cycle = list(rcParams["axes.prop_cycle"])
    if style["index"] is None:
        own.update(ink())
    elif cycle != list(rcParamsDefault["axes.prop_cycle"]):
        own.update(cycle[index % len(cycle)])
    if palette and style["index"] is not None:
        own["color"] = palette(style["index"])
    markers = {"color": own["color"], "marker": own.pop("marker"), "linestyle": "none"}
    if style["is_hollow"]:
        markers["markerfacecolor"] = "none"
    if style["is_faint"]:
        # Lines in the ink may lie on top of each other, and must stay pale there.
        pale: Json = {"color": FAINT_INK} if style["index"] is None else {"alpha": 0.5}
        own.update(pale, linewidth=0.6 * rcParams["lines.linewidth"])
    return own, markers


def columns(points: list[Json]) -> NDArray[np.float64]:
    """x, y and the error."""
    return np.array([[it["x"], it["y"], it["error"]] for it in points], dtype=float).T


def draw_series(
    axes: Axes, series: Json, palette: Palette | None, bands: int
) -> tuple[Artist, ...]:
    """Returns what stands for it in a legend. So many bands lie on top of each other."""
    line, markers = looks(series["style"], palette)
    sample: list[Artist] = []
    if series["band"]:
        x, y, error = columns(series["band"])
        band = {"color": line["color"], "alpha": BAND_OPACITY / bands, "linewidth": 0}
        axes.fill_between(x, y - error, y + error, **band)
    if any(y is not None for _, y in series["line"]):
        x, y = np.array(series["line"], dtype=float).T
        sample += axes.plot(x, y, **line, marker="")
        # A value with no neighbour would otherwise be invisible.
        known = np.pad(np.isfinite(y), 1)
        is_alone = known[1:-1] & ~known[:-2] & ~known[2:]
        if is_alone.any():
            size = 3 * rcParams["lines.markersize"]
            axes.plot(x[is_alone], y[is_alone], "_", color=line["color"], markersize=size)
    if series["points"]:
        x, y, error = columns(series["points"])
        width = 0.6 * rcParams["lines.linewidth"]
        sample.append(axes.errorbar(x, y, error, elinewidth=width, **markers).lines[0])
    return tuple(sample)


def sample_of(key: Json, palette: Palette | None) -> Sample:
    """What stands for a kind of mark in a legend."""
    line, markers = looks(key["style"], palette)
    match key["mark"]:
        case "line" | "residual_line" | "faint_line":
            return Line2D([], [], **line)
        case "points" | "residual_points":
            bar = LineCollection(
                [], color=line["color"], linewidth=0.6 * rcParams["lines.linewidth"]
            )
            return ErrorbarContainer((Line2D([], [], **markers), (), (bar,)), has_yerr=True)
        case "band" | "tolerance":
            return Patch(color=line["color"], alpha=BAND_OPACITY, linewidth=0)
        case "shade":
            return Patch(**SHADE, alpha=BAND_OPACITY)
        case _:
            return Line2D([], [], **rule())
