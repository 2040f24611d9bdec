"""Prints the seconds for one example of a numba loop that is written for one typed model."""

import argparse
import math
import time

import numpy as np
from numba import njit
from numpy.typing import NDArray

Weights = NDArray[np.floating]
EXAMPLES = 20_000


@njit(fastmath=True)
def softmax(student: Weights, teacher: Weights, rng: np.random.Generator) -> None:
    """The preset `softmax`, with equal shares."""
    classes, size = student.shape
    real = student.dtype.type
    x = np.empty(size, student.dtype)
    chances, thresholds = np.empty(classes), np.zeros(classes)
    keep = real(1 - 0.05 / size)
    for _ in range(EXAMPLES):
        label = int(classes * rng.random())
        for j in range(size):
            x[j] = rng.standard_normal()
        for j in range(size):
            x[j] += real(1.5) * teacher[label, j]
        for i in range(classes):
            field = real(0)
            for j in range(size):
                field += student[i, j] * x[j]
            chances[i] = math.exp(field + thresholds[i])
        total = chances.sum()
        for i in range(classes):
            step = real(((i == label) - chances[i] / total) / size)
            thresholds[i] += 0.5 * step
            for j in range(size):
                student[i, j] = keep * student[i, j] + step * x[j]


@njit(fastmath=True)
def autoencoder(student: Weights, teacher: Weights, rng: np.random.Generator) -> None:
    """The preset `autoencoder`: backpropagation of |x - Σ g(J·x) J|²/2 through both uses of J."""
    units, size = student.shape
    real = student.dtype.type
    x, miss = np.empty(size, student.dtype), np.empty(size, student.dtype)
    values, slopes = np.empty(units, student.dtype), np.empty(units)
    for _ in range(EXAMPLES):
        for j in range(size):
            x[j] = rng.standard_normal()
        for n in range(units):
            amplitude = real((1.3 if n == 0 else 1.0) * rng.standard_normal())
            for j in range(size):
                x[j] += amplitude * teacher[n, j]
        for j in range(size):
            miss[j] = x[j]
        for i in range(units):
            field = real(0)
            for j in range(size):
                field += student[i, j] * x[j]
            values[i] = math.erf(field / math.sqrt(2))
            slopes[i] = math.sqrt(2 / math.pi) * math.exp(-0.5 * field**2)
            for j in range(size):
                miss[j] -= values[i] * student[i, j]
        for i in range(units):
            back = real(0)
            for j in range(size):
                back += student[i, j] * miss[j]
            along, across = real(0.3 / size * back * slopes[i]), real(0.3 / size * values[i])
            for j in range(size):
                student[i, j] += along * x[j] + across * miss[j]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=["softmax", "autoencoder"])
    parser.add_argument("precision", choices=["float32", "float64"])
    parser.add_argument("size", type=int, help="N")
    given = parser.parse_args()
    train, units = (softmax, 3) if given.model == "softmax" else (autoencoder, 2)
    # The fastest of numpy's generators.
    rng = np.random.Generator(np.random.SFC64(0))
    weights = rng.standard_normal((2, units, given.size)) / np.sqrt(given.size)
    student, teacher = weights.astype(given.precision)
    times = []
    # The first round compiles.
    for _ in range(3):
        start = time.perf_counter()
        train(student, teacher, rng)
        times.append(time.perf_counter() - start)
    if not np.linalg.norm(student @ teacher.T) > 0.5:
        raise SystemExit(f"{given.model} has not learnt anything")
    print(min(times) / EXAMPLES)


if __name__ == "__main__":
    main()
