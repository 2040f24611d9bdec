#!/usr/bin/env python3
"""Runs a scaling study, and prints how far each measurement is from the 1/N theory."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import TypedDict


class Estimate(TypedDict):
    value: float
    error: float


class AtSize(TypedDict):
    n_variance: Estimate


class Study(TypedDict):
    """An entry of `scaling` in summary.json."""

    observable: str
    alpha: float
    spread_exponent: Estimate
    extrapolated_mean: Estimate
    theory: float | None
    n_bias: Estimate
    predicted_n_bias: float | None
    predicted_n_variance: float | None
    sizes: list[AtSize]


def print_study(study: Study) -> None:
    comparisons = [
        ("spread exponent", study["spread_exponent"], -0.5),
        ("mean at N = inf", study["extrapolated_mean"], study["theory"]),
        ("N * bias", study["n_bias"], study["predicted_n_bias"]),
        ("N * variance", study["sizes"][-1]["n_variance"], study["predicted_n_variance"]),
    ]
    print(f"\n{study['observable']} at alpha = {study['alpha']:g}")
    for name, measured, predicted in comparisons:
        line = f"  {name:16} {measured['value']:10.4g} +- {measured['error']:<8.2g}"
        if predicted is not None:
            distance = (measured["value"] - predicted) / measured["error"]
            line += f" predicted {predicted:10.4g}  ({distance:+.1f} standard errors)"
        print(line)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    default = Path(__file__).with_name("scaling-study.toml")
    parser.add_argument("experiment", nargs="?", default=str(default), help="one with a list of N")
    parser.add_argument("--out", type=Path, default=Path("results/scaling-study"))
    arguments = parser.parse_args()

    orderpar = os.environ.get("ORDERPAR", "orderpar")
    command = [orderpar, "run", "--out", str(arguments.out), "--", arguments.experiment]
    try:
        status = subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode
    except FileNotFoundError:
        parser.error(f"{orderpar} was not found; install it, or set ORDERPAR to its path")
    if status != 0:
        return status

    summary = json.loads((arguments.out / "summary.json").read_text(encoding="utf-8"))
    for case in summary["cases"]:
        studies: list[Study] = case.get("scaling", [])
        print(f"case {case['case']}: {case['verdict']}")
        if not studies:
            print("  no scaling: give simulation.N a list of sizes")
        for study in studies:
            if study["alpha"] == studies[-1]["alpha"]:
                print_study(study)
    return 0


if __name__ == "__main__":
    sys.exit(main())
