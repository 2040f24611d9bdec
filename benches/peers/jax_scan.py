"""On-line learning of a soft committee machine, as a JAX scan."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

Weights = NDArray[np.floating]

# The inputs are drawn about so many components at a time, which spreads the cost of a key.
DRAWN_AT_ONCE = 64_000


def output(weights: jax.Array, x: jax.Array) -> jax.Array:
    return jax.lax.erf(weights @ x / math.sqrt(2)).sum()


def trainer(student: Weights, teacher: Weights, examples: int, eta: float) -> Callable[[], Weights]:
    """A function that trains a copy of `student`."""
    size = student.shape[1]
    chunk = max(it for it in range(1, DRAWN_AT_ONCE // size + 2) if examples % it == 0)

    @jax.jit
    def train(student: jax.Array, teacher: jax.Array, key: jax.Array) -> jax.Array:
        def step(weights: jax.Array, x: jax.Array) -> tuple[jax.Array, None]:
            label = output(teacher, x)
            gradient = jax.grad(lambda it: 0.5 * (label - output(it, x)) ** 2)(weights)
            return weights - eta / size * gradient, None

        def steps(weights: jax.Array, key: jax.Array) -> tuple[jax.Array, None]:
            return jax.lax.scan(step, weights, jax.random.normal(key, (chunk, size)))[0], None

        return jax.lax.scan(steps, student, jax.random.split(key, examples // chunk))[0]

    return lambda: np.asarray(train(jnp.asarray(student), jnp.asarray(teacher), jax.random.key(0)))
