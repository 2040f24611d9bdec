"""Experiments: how they are written, changed, refused and solved."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp

import orderpar
from orderpar import Experiment, InputError


def test_arrays_mean_what_a_file_does():
    from_arrays = Experiment(
        model="two-layer",
        teacher={"T": np.array([[1, 0.5], [0.5, 2]], order="F"), "v": np.ones(2, dtype=int)},
        student={"R": np.float32(0.25), "hidden": np.int64(3), "w": None},
        time={"alphas": np.arange(3.0)},
        sweep={"training.eta": range(1, 3)},
    )
    from_text = Experiment.from_toml("""
        model = "two-layer"
        teacher = { T = [[1.0, 0.5], [0.5, 2.0]], v = [1, 1] }
        student = { R = 0.25, hidden = 3 }
        time.alphas = [0.0, 1.0, 2.0]
        sweep = { "training.eta" = [1, 2] }
    """)
    assert from_arrays.toml == from_text.toml
    assert from_arrays.cases == ["eta=1", "eta=2"]


def test_set_gives_a_changed_copy(committee):
    swept = committee.set({"sweep.training.eta": [1, 2]})
    assert (committee.cases, len(swept.cases)) == (["default"], 2)
    assert swept.set(training={"eta": 3}).cases == swept.set(sweep=None).cases == ["default"]
    assert "noise_std = 0\n" in committee.set(teacher={"noise_std": None}).toml
    assert committee.set(case=[{"name": "a"}, {"name": 'b = "\n'}]).cases == ["a", 'b = "\n']


def test_a_file_keeps_its_folder_when_the_working_directory_changes(monkeypatch):
    Path("rates.csv").write_text("alpha,eta\n0,2\n")
    Path("x.toml").write_text('model = "perceptron"\ntraining.eta = { file = "rates.csv" }')
    experiment = Experiment.load("x.toml")
    monkeypatch.chdir("..")
    assert experiment.set({"time.alphas": [1]}).theory().curve("eta")["theory"].iloc[-1] == 2


def test_a_frame_is_a_file_and_is_stored_and_pickled_with_its_experiment(committee):
    rates = pd.DataFrame({"alpha": [0, 2], "eta": [1.5, 0.5]})
    typed = committee.set({"training.eta": "if(alpha < 2, 1.5, 0.5)"}).theory().curve()
    tabulated = pickle.loads(pickle.dumps(committee.set({"training.eta": rates})))
    tabulated.run("out")
    np.testing.assert_allclose(orderpar.load("out").curve()["theory"], typed["theory"], rtol=1e-8)


@pytest.mark.parametrize(
    ("changes", "key"),
    [
        ({"training.eta": -1}, "training.eta"),
        ({"training.eta": np.nan}, "training.eta"),
        ({"training.eta": np.sin}, "training.eta"),
        ({"training.eta": 1j}, "training.eta"),
        ({"training": {"etta": 1}}, "training.etta"),
        ({"training.etta": None}, "training.etta"),
        ({"student.R": np.ones((2, 2))}, "student.R"),
        ({"student.Q": np.ones((2, 2, 2))}, "student.Q"),
        ({"student.w": [1, None]}, "student.w"),
        ({"simulation.runs": 10**30}, "simulation.runs"),
        ({"training.modulation": "1"}, "training.modulation"),
        ({"sweep.training.eta": [1, 1]}, "sweep"),
    ],
)
def test_bad_input_names_its_key(committee, changes, key):
    with pytest.raises(InputError, match=key) as caught:
        committee.set(changes)
    assert isinstance(caught.value, ValueError)
    assert caught.value.key == pickle.loads(pickle.dumps(caught.value)).key == key


def test_an_error_has_the_message_of_the_command(command):
    Path("bad.toml").write_text('model = "perceptron"\ntraining.eta = -1\n')
    with pytest.raises(InputError) as caught:
        Experiment.load("bad.toml")
    ended = command("run", "bad.toml")
    assert (ended.returncode, ended.stderr) == (2, f"error: {caught.value}\n")


def test_your_own_theory_is_judged():
    """Hebb's rule has a closed form. The right curve is blamed at most once in a hundred seeds."""
    hebb = Experiment(model="perceptron", time={"alpha_max": 4, "points": 8})

    def eps_g(alpha):
        return np.arctan2(np.sqrt(np.pi / 2), np.sqrt(alpha)) / np.pi

    result = hebb.check(theory=eps_g)
    assert result.verdict == "agree" and result.summary["points_judged"] == 9
    curve = result.curve()
    np.testing.assert_allclose(curve["theory"], eps_g(curve.index), rtol=1e-14)
    assert hebb.check(theory=lambda alpha: 1.3 * eps_g(alpha)).verdict == "disagree"
    frame = pd.DataFrame({"eps_g": eps_g(curve.index)}, index=curve.index)
    assert hebb.check(theory=frame).verdict == hebb.check(hebb.theory().table).verdict == "agree"

    both = hebb.set(case=[{"name": "=a, b"}, {"name": "wrong"}])
    judged = both.check({"=a, b": eps_g, "wrong": lambda alpha: 0.4})
    assert list(judged.cases["verdict"]) == ["agree", "disagree"]
    with pytest.raises(ZeroDivisionError):
        hebb.check(lambda alpha: 1 / alpha)
    for wrong in (3, lambda alpha: [1, 2], lambda alpha: None, {"other": eps_g}):
        with pytest.raises(InputError, match="theory"):
            hebb.check(wrong)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"training": {"second_layer": "slow", "thresholds": "slow", "eta": "1/(1 + alpha)"}},
        {"training.constraint": "sphere", "network.activation": "relu", "student.hidden": 3},
        {"training": {"rule": "natural-gradient", "eta": 0.1}},
        {
            "tasks": {"v": np.eye(2), "heads": "separate"},
            "training.second_layer": "slow",
            "teacher.drift": 0.05,
        },
        {"model": "perceptron", "teacher": None, "training.rule": "rosenblatt"},
        {
            "model": "perceptron",
            "teacher": None,
            "training": {"rule": "optimal", "assumed_flip_probability": "adaptive"},
        },
    ],
)
def test_the_drift_integrates_to_the_curve(committee, changes):
    experiment = committee.set(changes).set({"time.alphas": [2]})
    start = experiment.start()
    ends = np.cumsum([part.size for part in start.values()])

    def unpacked(flat):
        parts = zip(start.items(), np.split(flat, ends), strict=False)
        return {name: part.reshape(like.shape) for (name, like), part in parts}

    def packed(state):
        return np.concatenate([part.ravel() for part in state.values()])

    def slope(alpha, flat):
        return packed(experiment.drift(alpha=alpha, **unpacked(flat)))

    end = unpacked(solve_ivp(slope, (0, 2), packed(start), rtol=1e-8, atol=1e-10).y[:, -1])
    theory = experiment.theory()
    for name in "QR":
        expected = theory.curve(f"{name}_1_2" if end[name].ndim else name)["theory"].iloc[-1]
        assert end[name].flat[end[name].ndim // 2] == pytest.approx(expected, abs=1e-6)


def test_the_drift_takes_short_forms_and_refuses_what_is_no_state(committee):
    full = committee.drift(Q=np.diag([1.0, 2.0]), R=0.1 * np.eye(2))
    np.testing.assert_array_equal(committee.drift(Q=[1, 2], R=0.1)["Q"], full["Q"])
    assert not full["w"].any()
    for state in (
        {"R": 5},
        {"Q": np.eye(3)},
        {"Q": [[1, 0.1], [0, 1]]},
        {"w": [1, 2, 3]},
        {"theta": np.inf},
        {"alpha": -1},
        {"P": 1},
    ):
        with pytest.raises(InputError) as caught:
            committee.drift(**state)
        assert [caught.value.key] == list(state)
    with pytest.raises(InputError, match="momentum"):
        committee.set({"training.rule": "momentum"}).drift()


def test_analyses_and_schedules_are_arrays(committee):
    [analysis] = committee.set({"teacher.noise_std": 0}).analyze()
    assert analysis["eta_c"] == pytest.approx(2.307, abs=1e-3)
    assert analysis["eigenvalues"].shape == (7,)
    [found] = committee.analyze(fixed_points=True)
    assert {point["Q"].shape for point in found["fixed_points"]} == {(2, 2)}
    [rule] = Experiment(model="perceptron", student={"Q": 1}).analyze(kappa=True)
    assert (rule["modulation"] == 1).all()

    [best] = committee.optimize()
    assert best["eta"].shape == best["alpha"].shape == (best["cells"],)
    followed = committee.set({"training.eta": best["schedule"]}).theory().curve()
    assert followed["theory"].iloc[-1] == pytest.approx(best["eps_g"], rel=1e-6)
    assert not list(Path().iterdir())


def test_a_typed_model_gives_its_derivation_and_its_drift():
    oja = Experiment(
        model="custom",
        student={"Q": 1, "R": 0.3},
        random={"c": {"normal": 1}},
        define={"h": "x_1 + c*R_1_1"},
        training={"eta": 0.5, "update": "h*(input + c*B_1 - h*J_1)"},
        observe={"error": "1 - R_1_1^2/Q_1_1"},
        time={"alpha_max": 2},
    )
    assert "J_1 += 0.5/N * h * input" in oja.derivation()
    # dR/dα = η R (2 − Q − R²)
    assert oja.drift()["R"][0, 0] == pytest.approx(0.5 * 0.3 * 0.91)
