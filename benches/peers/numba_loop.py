"""On-line learning of a soft committee machine, as plain loops that numba compiles."""

import math
from collections.abc import Callable

import numpy as np
from numba import njit
from numpy.typing import NDArray

Weights = NDArray[np.floating]


@njit(fastmath=True)
def train(
    student: Weights, teacher: Weights, rng: np.random.Generator, examples: int, eta: float
) -> None:
    """Trains `student` in place, in its own precision."""
    units, size = student.shape
    real = student.dtype.type
    x = np.empty(size, student.dtype)
    fields = np.empty(units, student.dtype)
    for _ in range(examples):
        for j in range(size):
            x[j] = rng.standard_normal()
        error = 0.0
        for i in range(units):
            own, target = real(0), real(0)
            for j in range(size):
                own += student[i, j] * x[j]
                target += teacher[i, j] * x[j]
            fields[i] = own
            error += math.erf(target / math.sqrt(2)) - math.erf(own / math.sqrt(2))
        for i in range(units):
            slope = math.sqrt(2 / math.pi) * math.exp(-0.5 * fields[i] ** 2)
            step = real(eta / size * error * slope)
            for j in range(size):
                student[i, j] += step * x[j]


def trainer(student: Weights, teacher: Weights, examples: int, eta: float) -> Callable[[], Weights]:
    """A function that trains a copy of `student`."""
    # The fastest of numpy's generators.
    rng = np.random.Generator(np.random.SFC64(0))

    def run() -> Weights:
        trained = student.copy()
        train(trained, teacher, rng, examples, eta)
        return trained

    return run
