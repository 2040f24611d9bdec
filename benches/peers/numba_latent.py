"""A soft committee machine on the signs of a latent source: BLAS for the inputs, numba to train."""

import math
from collections.abc import Callable

import numpy as np
from numba import njit
from numpy.typing import NDArray

Weights = NDArray[np.floating]

# D/N, and the examples whose inputs are made in one product.
RATIO = 0.25
AT_ONCE = 256


@njit(fastmath=True)
def train(student: Weights, projections: Weights, targets: Weights, eta: float) -> None:
    """Trains `student` in place on the signs of the `projections`, for a teacher's `targets`."""
    units, size = student.shape
    real = student.dtype.type
    x, fields = np.empty(size, student.dtype), np.empty(units, student.dtype)
    for example in range(len(projections)):
        for j in range(size):
            x[j] = real(1) if projections[example, j] > 0 else real(-1)
        error = 0.0
        for i in range(units):
            own = real(0)
            for j in range(size):
                own += student[i, j] * x[j]
            fields[i] = own
            error += math.erf(targets[example, i] / math.sqrt(2)) - math.erf(own / math.sqrt(2))
        for i in range(units):
            slope = math.sqrt(2 / math.pi) * math.exp(-0.5 * fields[i] ** 2)
            step = real(eta / size * error * slope)
            for j in range(size):
                student[i, j] += step * x[j]


def trainer(student: Weights, teacher: Weights, examples: int, eta: float) -> Callable[[], Weights]:
    """A function that trains a copy of `student`."""
    rng, size = np.random.Generator(np.random.SFC64(0)), student.shape[1]
    shape = (round(RATIO * size), size)
    features = (rng.standard_normal(shape) / math.sqrt(shape[0])).astype(student.dtype)
    latent_teacher = features @ teacher.T

    def run() -> Weights:
        trained = student.copy()
        for done in range(0, examples, AT_ONCE):
            codes = rng.standard_normal((min(AT_ONCE, examples - done), shape[0]), np.float32)
            train(trained, codes @ features, codes @ latent_teacher, eta)
        return trained

    return run
