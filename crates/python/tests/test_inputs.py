"""Paths, arrays and tables as Python programs make them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from orderpar import Experiment, InputError, load

HEBB = Experiment(model="perceptron", time={"alphas": [1, 2]}, simulation={"N": 200})


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    HEBB.run("~/job")
    assert Path("home/job/curves.csv").exists() and not Path("~").exists()


def test_no_name_is_the_working_directory_whose_files_are_kept():
    Path("eps_g.png").write_text("mine")
    with pytest.raises(InputError):
        HEBB.run("")
    assert [it.read_text() for it in Path().iterdir()] == ["mine"]


@pytest.mark.filterwarnings("ignore::orderpar.ResultWarning")
def test_a_matrix_may_be_symmetric_up_to_round_off():
    for seed in range(20):
        overlaps = np.corrcoef(np.random.default_rng(seed).normal(size=(3, 40)))
        network = Experiment(model="two-layer", teacher={"T": overlaps}, time={"alphas": [1]})
        assert network.theory().table["theory"].notna().all()


def test_any_view_of_an_array_is_as_its_copy():
    network = Experiment(model="two-layer", teacher={"hidden": 2}, time={"alpha_max": 1})
    log = np.zeros((2, 2), [("R", "f8"), ("count", "i4")])
    log["R"], log["count"] = [[0.3, 0.1], [-0.05, 0.2]], 7
    for view in (log["R"], log["R"].T, log["R"][::-1], log["R"].astype(">f8")):
        drifts = [network.drift(Q=np.eye(2), R=it)["R"] for it in (view, np.array(view.tolist()))]
        assert np.array_equal(*drifts)


def test_the_default_labels_of_pandas_are_not_a_row():
    alpha = np.array([0.5, 1, 1.5, 2])
    curve = np.arctan2(np.sqrt(np.pi / 2), np.sqrt(alpha)) / np.pi
    frame = pd.DataFrame(np.column_stack([alpha, curve]))
    assert HEBB.set(time={"alphas": [0, 1, 2]}).check(theory=frame).verdict == "agree"


@pytest.mark.filterwarnings("ignore::orderpar.ResultWarning")
def test_rows_from_an_array_a_frame_or_a_file_give_the_same_runs():
    rows = np.random.default_rng(0).integers(0, 256, (50, 10), dtype=np.uint8)
    np.save("rows.npy", rows)
    keys = {"model": "two-layer", "time": {"alphas": [2]}, "simulation": {"runs": 3}}
    sources = ["rows.npy", rows, np.asfortranarray(rows, dtype=float), pd.DataFrame(rows)]
    experiments = [Experiment(data={"file": it}, **keys) for it in sources]
    runs = [it.simulate().runs("eps_g") for it in experiments]
    assert all(np.array_equal(it, runs[0]) for it in runs)
    assert np.array_equal(experiments[1].run("job").runs("eps_g"), runs[0])
    assert np.array_equal(load("job").runs("eps_g"), runs[0])
    with pytest.raises(InputError, match="data.file"):
        Experiment(data={"file": np.array([[1, 2], [3]], dtype=object)}, **keys)
