"""Overlaps as arrays, and the weights behind them."""

import numpy as np
import pytest

from orderpar import Experiment, InputError


@pytest.mark.parametrize(
    "changes",
    [
        {"student.hidden": 3, "training.second_layer": "slow", "training.thresholds": "slow"},
        {"network.architecture": "tree", "student.R": 0.3, "simulation.engine": "plain"},
        {"tasks": {"v": [[1, 0], [0, 1]], "heads": "separate"}, "training.second_layer": "slow"},
    ],
)
def test_the_weights_of_a_run_have_its_overlaps(committee, changes):
    simulation = {"N": [30, 60], "runs": 8, "engine": "microscopic"}
    job = committee.set(simulation=simulation, observe={"align": False}).set(changes)
    result, weights = job.simulate(), job.weights(run=7, alpha=2, N=30)
    J, B = weights["J"], weights["B"]
    wired = np.eye(2) if "network.architecture" in changes else 1
    expected = {"Q": wired * (J @ J.T), "R": wired * (J @ B.T), "w": weights["w"]}
    expected |= {"theta": weights["theta"]} if "training.thresholds" in changes else {}
    for name, array in expected.items():
        assert result.runs(name, N=30).shape == (8, 6, *array.shape)
        np.testing.assert_allclose(result.runs(name, N=30)[7, 2], array, atol=1e-12)


def test_an_array_has_the_entries_of_its_observables(study):
    where = {"case": "eta=1", "N": 100}
    np.testing.assert_array_equal(study.runs("R", **where)[..., 1, 0], study.runs("R_2_1", **where))


def test_a_perceptron_has_vectors():
    job = Experiment(model="perceptron", time={"alpha_max": 2}, simulation={"N": 50, "runs": 2})
    weights = job.weights(1)
    assert weights["J"] @ weights["B"] == pytest.approx(job.simulate().runs("R")[1, -1])


@pytest.mark.parametrize(
    ("changes", "arguments", "key"),
    [
        ({"simulation.engine": "reduced"}, {}, "simulation.engine"),
        ({}, {"alpha": 6}, "alpha"),
        ({}, {"run": -1}, "run"),
        ({"network.activation": "linear", "training.eta": 3}, {}, "alpha"),
    ],
)
def test_weights_that_do_not_exist_are_refused(committee, changes, arguments, key):
    with pytest.raises(InputError) as caught:
        committee.set({"simulation.engine": "microscopic", **changes}).weights(**arguments)
    assert caught.value.key == key
