import signal
import subprocess
import sys
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest

import orderpar

matplotlib.use("agg")
# A shell starts a background job with Ctrl-C ignored, and the tests that send it would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def repository():
    return Path(__file__).parents[3]


@pytest.fixture(scope="session")
def command():
    def call(*arguments):
        program = Path(sys.executable).with_name("orderpar")
        return subprocess.run([program, *arguments], capture_output=True, text=True)

    return call


@pytest.fixture(scope="session")
def committee():
    return orderpar.Experiment(
        model="two-layer",
        teacher={"T": np.eye(2), "noise_std": 0.2},
        student={"Q": 0.5, "R": 0.3},
        time={"alpha_max": 5, "points": 5},
        simulation={"N": 400, "runs": 200, "engine": "reduced"},
    )


@pytest.fixture(scope="session")
def study(committee):
    """Two cases at two N."""
    return committee.set(sweep={"training.eta": [0.5, 1]}, simulation={"N": [100, 400]}).run()
