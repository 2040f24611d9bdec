"""The order parameters as a dict of arrays, and as the extension takes them."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import InputError

Array: TypeAlias = NDArray[np.float64]
# Q, R, w, theta and the disagreement.
State: TypeAlias = tuple[Array, Array, Array, Array, float | None]


def to_dict(state: State) -> dict[str, Array]:
    """A perceptron has single numbers, and a network with one head a plain vector w."""
    q, r, w, theta, disagreement = state
    if theta.size:
        return {"Q": q, "R": r, "w": w[0] if len(w) == 1 else w, "theta": theta}
    own = {"Q": q.reshape(()), "R": r.reshape(())}
    return own if disagreement is None else {**own, "disagreement": np.array(disagreement)}


def changed(start: State, changes: dict[str, ArrayLike]) -> State:
    """`start` with `changes`, which may take the short forms of an experiment file."""
    q, r, w, theta, disagreement = start
    known = to_dict(start)
    for name, value in changes.items():
        if name not in known:
            raise InputError(f"this network has no `{name}`, only {', '.join(known)}", name)
        try:
            # A copy, since the strides of a view need not be whole numbers of floats.
            array = np.array(value, dtype=float, order="C")
            match name:
                case "Q":
                    q = matrix(array, q)
                case "R":
                    r = matrix(array, r)
                case "w":
                    w = np.broadcast_to(array, w.shape).copy()
                case "theta":
                    theta = np.broadcast_to(array, theta.shape).copy()
                case _:
                    disagreement = array.item()
        except (TypeError, ValueError) as error:
            problem = f"`{name}` must be a number or an array of the shape {known[name].shape}"
            raise InputError(problem, name) from error
    return q, r, w, theta, disagreement


def matrix(value: Array, like: Array) -> Array:
    """A number stands for a multiple of the identity, and a vector for the diagonal."""
    if value.ndim == 2:
        return value
    full = np.zeros_like(like)
    np.fill_diagonal(full, np.broadcast_to(value, min(like.shape)))
    return full
