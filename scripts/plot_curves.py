#!/usr/bin/env python3
"""Plots one observable of a curves.csv with matplotlib: a start for a figure of your own.

It needs neither the orderpar package nor the rest of a results directory.
"""

import argparse
import csv
import math
import re
from collections import defaultdict
from pathlib import Path

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

Row = dict[str, str]

# As in orderpar's own plots, values that span more than this ratio get a logarithmic axis.
WIDE_RATIO = 20

# The width of a journal's column in inches, and type to suit it.
COLUMN = 3.375
FONT_SIZE = 8


def column(rows: list[Row], name: str) -> list[float]:
    """An empty cell becomes NaN, which matplotlib leaves out. So does one that is round-off."""
    is_lost = [name != "alpha" and "unresolved" in row.get("note", "") for row in rows]
    cells = ("" if lost else row[name] for row, lost in zip(rows, is_lost, strict=True))
    return [float(cell or "nan") for cell in cells]


def is_geometric(alphas: list[float]) -> bool:
    """Whether the points look evenly spread in their logarithm rather than in themselves."""
    positive = sorted(alpha for alpha in alphas if alpha > 0)
    return (
        len(positive) > 2
        and positive[-1] >= WIDE_RATIO * positive[0]
        and positive[(len(positive) - 1) // 2] < 0.2 * positive[-1]
    )


def is_wide(values: list[float]) -> bool:
    known = [value for value in values if math.isfinite(value)]
    return bool(known) and 0 < WIDE_RATIO * min(known) < max(known)


def draw(axes: Axes, curves: dict[str, list[Row]], observable: str) -> None:
    values: list[float] = []
    for label, rows in curves.items():
        alpha, theory, mean, sem = (column(rows, it) for it in ("alpha", "theory", "mean", "sem"))
        # A dollar sign would start a formula.
        (line,) = axes.plot(alpha, theory, linewidth=1, label=label.replace("$", r"\$"))
        axes.errorbar(
            alpha, mean, sem, fmt="o", markersize=2, linewidth=0.6, color=line.get_color()
        )
        values += theory + mean
    if is_geometric(column(next(iter(curves.values())), "alpha")):
        axes.set_xscale("log", nonpositive="mask")
    error = re.fullmatch(r"eps_(g|p|t|test)(?:_(\d+))?", observable)
    if error and is_wide(values):
        axes.set_yscale("log")
    index = error and ",".join(filter(None, error.groups()))
    axes.set_xlabel(r"$\alpha$")
    axes.set_ylabel(rf"$\varepsilon_\mathrm{{{index}}}$" if error else observable)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("curves", type=Path, help="a curves.csv")
    parser.add_argument("picture", type=Path, help="the file to write, such as curves.pdf")
    parser.add_argument("--observable", default="eps_g")
    arguments = parser.parse_args()

    curves: dict[str, list[Row]] = defaultdict(list)
    try:
        with arguments.curves.open(encoding="utf-8-sig", newline="") as file:
            for row in csv.DictReader(file):
                if row["observable"] == arguments.observable:
                    curves[f"{row['case']}, N = {row['N'] or '∞'}"].append(row)
    except OSError as error:
        parser.error(f"{arguments.curves} cannot be read: {error.strerror}")
    except (KeyError, UnicodeError):
        parser.error(f"{arguments.curves} is no curves.csv; give the one that `orderpar run` wrote")
    if not curves:
        parser.error(f"{arguments.curves} has no observable {arguments.observable}")

    with rc_context({"font.size": FONT_SIZE, "savefig.dpi": 300}):
        height = 0.8 * COLUMN + 0.14 * len(curves)
        figure = Figure(figsize=(COLUMN, height), layout="constrained")
        draw(figure.subplots(), curves, arguments.observable)
        key = "lines: theory; points: simulation ± standard error"
        figure.legend(loc="outside lower center", title=key, frameon=False, fontsize="small")
        figure.savefig(arguments.picture)


if __name__ == "__main__":
    main()
