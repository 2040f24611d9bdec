"""A job on the workers of an executor."""

import json
import multiprocessing
import os
import signal
import time
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pytest
from distributed import Client

import orderpar
from orderpar import Experiment, InputError


def processes():
    return ProcessPoolExecutor(2, mp_context=multiprocessing.get_context("spawn"))


def curves(folder):
    return Path(folder, "curves.csv").read_bytes()


def test_every_executor_gives_the_bytes_of_a_plain_run(committee):
    job = committee.set(sweep={"training.eta": [0.5, 1]}, simulation={"engine": "microscopic"})
    job.run("plain")
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as dask:
        with processes() as pool, ThreadPoolExecutor(2) as threads:
            for name, executor in {"dask": dask.get_executor(), "pool": pool, "t": threads}.items():
                result = job.run(name, executor=executor, shards=7)
                assert curves(name) == curves("plain") and result.summary["examples_computed"] == 0


def test_a_killed_worker_loses_no_finished_run(command):
    job = Experiment(model="perceptron", time={"alpha_max": 30}, simulation={"N": 2000, "runs": 64})

    def runs_done():
        return json.loads(command("status", "out", "--json").stdout or "{}").get("runs_done", 0)

    with processes() as pool, ThreadPoolExecutor(1) as background:
        call = background.submit(job.run, "out", executor=pool)
        while (before := runs_done()) == 0:
            time.sleep(0.01)
        os.kill(next(iter(pool._processes)), signal.SIGKILL)
        with pytest.raises(BrokenExecutor):
            call.result()
    assert before <= runs_done() < 64
    with processes() as pool:
        job.run("out", executor=pool)
    job.run("plain")
    assert curves("out") == curves("plain") and orderpar.load("out").verdict == "agree"


@pytest.mark.parametrize(
    ("arguments", "key"), [({}, "folder"), ({"folder": "a", "shards": 0}, "shards")]
)
def test_a_mistake_names_its_argument(committee, arguments, key):
    with ThreadPoolExecutor(1) as threads, pytest.raises(InputError) as caught:
        committee.run(executor=threads, **arguments)
    assert caught.value.key == key
