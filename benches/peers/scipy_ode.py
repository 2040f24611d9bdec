"""The equations of motion as a researcher would write them with numpy and scipy.

Prints the seconds that one curve takes on one core, and its last generalisation error. Standard
input has the start, as the first two lines of `orderpar theory --wide`.
"""

import argparse
import csv
import sys
import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.integrate import solve_ivp
from scipy.stats import norm, qmc

Array = NDArray[np.float64]

# The XOR mixture of the benchmark's job. Its Sobol points make the drift smooth.
MEANS = np.array([[1.0, 0.0], [-1.0, 0.0], [0.0, 1.0], [0.0, -1.0]])
LABELS = np.array([-1.0, -1.0, 1.0, 1.0])
VARIANCE = 0.05
DECAY = 1e-3
POINTS = 2**13


def overlaps(q: Array, r: Array) -> Array:
    """Those of all vectors, with the students first and orthonormal teachers."""
    return np.block([[q, r], [r.T, np.eye(r.shape[1])]])


def erf_units(q: Array, r: Array, w: Array, eta: float) -> tuple[list[Array], float]:
    """The drift of Q, R and w, and the error, from the integrals of Saad and Solla."""
    units, c = len(q), overlaps(q, r)
    weights, widths = np.r_[w, -np.ones(r.shape[1])], 1 + np.diag(c)
    own, rows = widths[:units, None], c[:units]
    slopes = 2 / np.pi / np.sqrt(own * widths - rows**2)
    pulls = slopes * weights
    means = w[:, None] * (pulls @ c - (pulls * rows).sum(1, keepdims=True) / own * rows)

    i, k = np.triu_indices(units)
    first = c[i] / np.sqrt(widths[i, None])
    shared = first[np.arange(len(i)), k][:, None]
    second = (c[k] - shared * first) / np.sqrt(widths[k, None] - shared**2)
    left = c - first[:, :, None] * first[:, None] - second[:, :, None] * second[:, None]
    scales = (widths - first**2 - second**2) ** -0.5
    signs = np.arcsin(left * scales[:, :, None] * scales[:, None]) @ weights @ weights
    squares = np.zeros_like(q)
    squares[i, k] = squares[k, i] = 2 / np.pi * w[i] * w[k] * slopes[i, k] * signs

    half = -eta * means[:, :units]
    error = weights @ np.arcsin(c / np.sqrt(np.outer(widths, widths))) @ weights / np.pi
    return [half + half.T + eta**2 * squares, -eta * means[:, units:], 0 * w], float(error)


def xor_mixture(normals: Array) -> Callable[..., tuple[list[Array], float]]:
    """The same for ReLU units on four clusters, by a mean over these `normals`."""

    def drift(q: Array, r: Array, w: Array, eta: float) -> tuple[list[Array], float]:
        units, c = len(q), overlaps(q, r)
        noise = normals @ np.linalg.cholesky(VARIANCE * c).T
        fields = ((MEANS @ c[units:])[:, None] + noise).reshape(-1, len(c))
        values = np.maximum(fields[:, :units], 0)
        errors = values @ w - np.repeat(LABELS, len(normals))
        pushes = -eta * errors[:, None] * w * (values > 0)
        means = pushes.T @ fields / len(fields)
        half = means[:, :units] - DECAY * q
        return [
            half + half.T + VARIANCE * pushes.T @ pushes / len(fields),
            means[:, units:] - DECAY * r,
            -eta * errors @ values / len(fields),
        ], float(errors @ errors / len(fields) / 2)

    return drift


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=["erf", "xor"])
    for name in ["students", "teachers"]:
        parser.add_argument(name, type=int)
    for name in ["eta", "alpha"]:
        parser.add_argument(name, type=float)
    given = parser.parse_args()
    row = next(csv.DictReader(sys.stdin))
    k, m = given.students, given.teachers
    units = range(1, k + 1)
    names = [f"Q_{min(a, b)}_{max(a, b)}" for a in units for b in units]
    names += [f"R_{a}_{n + 1}" for a in units for n in range(m)] + [f"w_{a}" for a in units]
    start = np.array([float(row[name]) for name in names])

    began = time.perf_counter()
    if given.model == "erf":
        drift, method, tolerance = erf_units, "LSODA", 1e-9
    else:
        normals = norm.ppf(qmc.Sobol(k + m, seed=0).random(POINTS))
        drift, method, tolerance = xor_mixture(normals), "RK45", 1e-4

    def at(state: Array) -> tuple[list[Array], float]:
        q, r, w = np.split(state, [k * k, k * (k + m)])
        return drift(q.reshape(k, k), r.reshape(k, m), w, given.eta)

    def slope(_: float, state: Array) -> Array:
        return np.concatenate([part.ravel() for part in at(state)[0]])

    curve = solve_ivp(slope, (0, given.alpha), start, method, rtol=tolerance, atol=1e-3 * tolerance)
    print(time.perf_counter() - began, at(curve.y[:, -1])[1])


if __name__ == "__main__":
    main()
