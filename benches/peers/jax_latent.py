"""A soft committee machine on the signs of a latent source, as a JAX scan over bulk products."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax_scan import output
from numpy.typing import NDArray

Weights = NDArray[np.floating]

# D/N, and the most examples whose inputs are made in one product.
RATIO = 0.25
AT_ONCE = 256


def trainer(student: Weights, teacher: Weights, examples: int, eta: float) -> Callable[[], Weights]:
    """A function that trains a copy of `student`."""
    size = student.shape[1]
    shape = (round(RATIO * size), size)
    chunk = max(it for it in range(1, AT_ONCE + 1) if examples % it == 0)
    features = jax.random.normal(jax.random.key(1), shape) / math.sqrt(shape[0])
    latent_teacher = jnp.asarray(teacher) @ features.T

    def step(weights: jax.Array, example: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, None]:
        x, label = example
        gradient = jax.grad(lambda it: 0.5 * (label - output(it, x)) ** 2)(weights)
        return weights - eta / size * gradient, None

    def steps(weights: jax.Array, key: jax.Array) -> tuple[jax.Array, None]:
        codes = jax.random.normal(key, (chunk, shape[0]))
        labels = jax.vmap(lambda code: output(latent_teacher, code))(codes)
        return jax.lax.scan(step, weights, (jnp.sign(codes @ features), labels))[0], None

    train = jax.jit(lambda weights, keys: jax.lax.scan(steps, weights, keys)[0])
    keys = jax.random.split(jax.random.key(0), examples // chunk)
    return lambda: np.asarray(train(jnp.asarray(student), keys))
