"""Prints the seconds that a peer takes for one example, on one core and without compilation."""

import argparse
import importlib
import os
import time

import numpy as np


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", help="a module beside this one that has a `trainer`")
    parser.add_argument("precision", choices=["float32", "float64"])
    parser.add_argument("units", type=int, help="K = M")
    parser.add_argument("size", type=int, help="N")
    parser.add_argument("examples", type=int)
    parser.add_argument("eta", type=float)
    given = parser.parse_args()
    # Before the import, since JAX sizes its pool of threads by the cores that it may use.
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

    shape = (2, given.units, given.size)
    weights = np.random.default_rng(0).standard_normal(shape) / np.sqrt(given.size)
    student, teacher = weights.astype(given.precision)
    run = importlib.import_module(given.peer).trainer(student, teacher, given.examples, given.eta)
    trained = run()
    if not (trained @ teacher.T).sum() > (student @ teacher.T).sum():
        raise SystemExit(f"{given.peer} has not learnt anything")
    times = []
    for _ in range(2):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    print(min(times) / given.examples)


if __name__ == "__main__":
    main()
