#!/usr/bin/env python3
"""Plots one observable of a curves.csv with matplotlib: a start for a figure of your own."""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

from matplotlib.figure import Figure

Row = dict[str, str]


def column(rows: list[Row], name: str) -> list[float]:
    """An empty cell becomes NaN, which matplotlib leaves out."""
    return [float(row[name] or "nan") for row in rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("curves", type=Path, help="a curves.csv")
    parser.add_argument("picture", type=Path, help="the file to write, such as curves.pdf")
    parser.add_argument("--observable", default="eps_g")
    arguments = parser.parse_args()

    curves: dict[str, list[Row]] = defaultdict(list)
    with arguments.curves.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            if row["observable"] == arguments.observable:
                curves[f"{row['case']}, N = {row['N'] or '∞'}"].append(row)
    if not curves:
        parser.error(f"{arguments.curves} has no observable {arguments.observable}")

    figure = Figure(layout="constrained")
    axes = figure.subplots()
    for label, rows in curves.items():
        alpha = column(rows, "alpha")
        # A dollar sign would start a formula.
        (line,) = axes.plot(alpha, column(rows, "theory"), label=label.replace("$", r"\$"))
        mean, sem = column(rows, "mean"), column(rows, "sem")
        axes.errorbar(alpha, mean, sem, fmt="o", markersize=3, color=line.get_color())
    axes.set(xlabel=r"$\alpha$", ylabel=arguments.observable)
    axes.legend()
    figure.savefig(arguments.picture)


if __name__ == "__main__":
    main()
