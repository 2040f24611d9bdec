"""A soft committee machine under Adam, as plain loops that numba compiles."""

import math
from collections.abc import Callable

import numpy as np
from numba import njit
from numpy.typing import NDArray

Weights = NDArray[np.floating]


@njit(fastmath=True, error_model="numpy")
def train(
    student: Weights, teacher: Weights, rng: np.random.Generator, examples: int, eta: float
) -> None:
    """Trains `student` in place, in its own precision, with the betas 0.9 and 1 - 1/N."""
    units, size = student.shape
    real = student.dtype.type
    x, fields = np.empty(size, student.dtype), np.empty(units, student.dtype)
    means, squares = np.zeros_like(student), np.zeros_like(student)
    first, second = real(0.1), real(1 / size)
    for number in range(1, examples + 1):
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
        rate = real(eta / size * math.sqrt(1 - (1 - 1 / size) ** number) / (1 - 0.9**number))
        for i in range(units):
            push = real(error * math.sqrt(2 / math.pi) * math.exp(-0.5 * fields[i] ** 2))
            for j in range(size):
                descent = push * x[j]
                means[i, j] += first * (descent - means[i, j])
                squares[i, j] += second * (descent * descent - squares[i, j])
                student[i, j] += rate * means[i, j] / np.sqrt(squares[i, j] + real(1e-30))


def trainer(student: Weights, teacher: Weights, examples: int, eta: float) -> Callable[[], Weights]:
    """A function that trains a copy of `student`."""
    rng = np.random.Generator(np.random.SFC64(0))

    def run() -> Weights:
        trained = student.copy()
        train(trained, teacher, rng, examples, eta)
        return trained

    return run
