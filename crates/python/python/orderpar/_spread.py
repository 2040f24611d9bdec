"""Spreads the shards of a job over the workers of an executor."""

import os
import time
import uuid
from collections.abc import Sequence
from concurrent.futures import Executor

from . import _core
from ._errors import InputError
from ._monitor import Monitor
from ._signals import saving_on_termination

# Enough to keep the workers of a few nodes busy to the end.
SHARDS = 64
POLL_SECONDS = 0.05


def run_shard(folder: str, shard: str, _call: str) -> None:
    """A worker's task. It takes one core, which is what an executor means by a worker.

    `_call` differs from call to call, or Dask would give the result of an earlier one.
    """
    if not os.path.isdir(folder):
        problem = f"a worker cannot see {folder}; choose a `folder` that all workers share"
        raise InputError(problem, "folder")
    with saving_on_termination(), Monitor(threads=1, progress=False) as monitor:
        _core.run_shard(folder, shard, monitor)


def spread(folder: str, shards: Sequence[str], executor: Executor, monitor: Monitor) -> None:
    """Waits for all `shards`. The first error, or Ctrl-C, cancels those that have not begun."""
    call, waiting = uuid.uuid4().hex, []
    try:
        for shard in shards:
            waiting.append(executor.submit(run_shard, folder, shard, call))
        while waiting:
            monitor.show("training", 1 - len(waiting) / len(shards))
            # `concurrent.futures.wait` takes only its own futures, and Dask's client has others.
            time.sleep(POLL_SECONDS)
            for future in [it for it in waiting if it.done()]:
                future.result()
                waiting.remove(future)
    finally:
        for future in waiting:
            future.cancel()
