"""Results: their tables and arrays, and how they are stored."""

import io
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import orderpar
from orderpar import Experiment, InputError


def test_python_and_the_command_give_the_same(study, command):
    Path("x.toml").write_text(study.experiment.toml)
    assert command("run", "x.toml", "--out", "out").returncode == 0
    table = study.table.drop(columns="training.eta")
    pd.testing.assert_frame_equal(table, pd.read_csv("out/curves.csv"), check_dtype=False)
    assert study.summary["cases"] == json.loads(Path("out/summary.json").read_text())["cases"]
    printed = command("simulate", "out", "--per-run", "--wide").stdout
    runs = pd.read_csv(io.StringIO(printed))
    runs = runs[(runs["case"] == "eta=1") & (runs["N"] == 100)]
    for name in ("eps_g", "eps_p", "R_2_1"):
        expected = runs.pivot(index="run", columns="alpha", values=name)
        np.testing.assert_allclose(study.runs(name, case="eta=1", N=100), expected, atol=1e-15)


def test_runs_have_the_statistics_of_the_curve(committee):
    result = committee.set(
        student={"init": "random", "R": None},
        observe={"align": True, "derived": {"gap": "R_1_1 - R_1_2"}},
        simulation={"runs": 5000, "N": 50},
    ).simulate()
    for name in ("gap", "R_1_2"):
        runs, curve = result.runs(name), result.curve(name)
        assert runs.shape == (5000, 6)
        np.testing.assert_allclose(runs.mean(axis=0), curve["mean"], atol=1e-12)


def test_a_diverged_run_is_nan_and_is_warned_of(committee):
    unstable = committee.set({"network.activation": "linear", "training.eta": 3})
    with pytest.warns(orderpar.ResultWarning, match="diverge"):
        runs = unstable.simulate().runs()
    assert np.isfinite(runs[:, 0]).all() and np.isnan(runs[:, -1]).all()


@pytest.mark.parametrize(
    ("arguments", "key"),
    [
        ({"N": 100}, "case"),
        ({"case": "eta=1"}, "N"),
        ({"case": "eta=1", "N": -1}, "N"),
        ({"case": "eta=1", "N": 100, "observable": "eps"}, "observable"),
    ],
)
def test_a_choice_is_asked_for(study, arguments, key):
    with pytest.raises(InputError) as caught:
        study.runs(**arguments)
    assert caught.value.key == key


def test_a_theory_has_no_runs(committee):
    with pytest.raises(InputError, match="no runs"):
        committee.theory().runs()


def test_the_advice_decides(committee):
    few = committee.set({"simulation.runs": 5}).check()
    assert few.verdict == "inconclusive" and few.reasons
    assert few.cases.loc["default", "advice"] == few.advice
    assert committee.set(few.advice).check().verdict == "agree"


def test_a_folder_is_extended_and_opened_without_a_change(committee, monkeypatch):
    committee.set({"simulation.runs": 100}).run("out")
    result = committee.run(Path("out"))
    assert 2 * result.summary["examples_computed"] == result.summary["examples_total"]
    assert result.summary == json.loads(Path("out/summary.json").read_text())

    def files():
        return {path: path.stat().st_mtime_ns for path in Path("out").rglob("*")}

    before, loaded = files(), orderpar.load("out")
    assert (loaded.verdict, loaded.summary["examples_computed"], files()) == ("agree", 0, before)
    pd.testing.assert_frame_equal(loaded.table, result.table)
    monkeypatch.chdir("..")
    np.testing.assert_array_equal(loaded.runs(), committee.simulate().runs())
    np.testing.assert_array_equal(loaded.runs(), result.runs())


@pytest.mark.filterwarnings("ignore::orderpar.ResultWarning")
def test_an_unfinished_job_of_format_1_is_finished_and_opened(repository):
    shutil.copytree(repository / "crates/cli/tests/data/format-1", "old")
    with pytest.raises(InputError, match="runs are missing"):
        orderpar.load("old")
    finished = Experiment.load("old/experiment.toml").run("old")
    pd.testing.assert_frame_equal(orderpar.load("old").table, finished.table)


def test_a_swept_matrix_counts_as_the_number_that_varies(committee):
    teachers = [np.array([[1, it], [it, 1]]) for it in (0, 0.5)]
    result = committee.set(sweep={"teacher.T": teachers}).theory()
    assert list(result.cases["teacher.T"]) == [0, 0.5]
    assert list(result.plot(x="teacher.T").axes[0].lines[0].get_xdata()) == [0, 0.5]


def test_escape_times_are_those_of_the_file(committee):
    result = committee.set({"observe.escape.level": 0.08, "time.points": 20}).run("out")
    stored = pd.read_csv("out/escape.csv")["alpha"]
    assert stored.notna().any()
    np.testing.assert_allclose(result.escape_times(), stored, rtol=1e-14)


def test_names_stay_as_they_were_given(committee):
    names = ["=1+1", "'=1", "'a", "NA", "007", "<b>&"]
    result = committee.set(case=[{"name": name} for name in names]).theory()
    assert list(result.table["case"].unique()) == list(result.cases.index) == names
    html = result._repr_html_()
    assert "<table" in html and "<svg" in html and "&lt;b&gt;&amp;" in html and "<b>" not in html
    assert "<b>&" in repr(result)


def test_swept_keys_are_columns(committee):
    sweep = {"training.eta": [0.5, 1], "network.activation": ["erf", "relu"]}
    table = committee.set(sweep=sweep).theory().table
    keys = table.groupby("case", sort=False)[list(sweep)].first()
    assert keys.to_numpy().tolist() == [[0.5, "erf"], [0.5, "relu"], [1, "erf"], [1, "relu"]]


def test_the_scaling_study_is_a_table(study, committee):
    row = study.scaling.query("`training.eta` == 1 and observable == 'eps_g' and N == 100").iloc[-1]
    curve = study.curve(case="eta=1", N=100).iloc[-1]
    assert (row["alpha"], row["mean"], row["mean_error"]) == (5, curve["mean"], curve["sem"])
    with pytest.raises(InputError, match="list of N"):
        _ = committee.theory().scaling


@pytest.mark.filterwarnings("ignore::orderpar.ResultWarning")
def test_a_result_is_pickled_whole(study, committee):
    several_looks = committee.set(
        simulation={"runs": None, "engine": None}, check={"tolerance": 0.02}
    ).run("out")
    assert len(several_looks.summary["cases"][0]["looks"]) > 1
    results = [study, several_looks, orderpar.load("out"), committee.simulate(), committee.theory()]
    pickles = [pickle.dumps(result) for result in results]
    copies = [pickle.loads(it) for it in pickles]
    for result, copy in zip(results, copies, strict=True):
        assert (copy.summary, repr(copy)) == (result.summary, repr(result))
        pd.testing.assert_frame_equal(copy.table, result.table)
    runs = several_looks.runs("R")
    shutil.rmtree("out")
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(copies[1])).runs("R"), runs)
    assert copies[1].plot(y="Q_1_1").axes


def test_a_pickle_of_format_1_opens():
    result = pickle.loads(Path(__file__).with_name("result-1.pickle").read_bytes())
    np.testing.assert_allclose(result.runs(), result.experiment.simulate().runs(), atol=1e-5)
    assert result.verdict == "agree"


def test_messages_name_calls_and_no_flags(committee):
    few = committee.set({"simulation.runs": 5}).check()
    assert few.reasons[-1].endswith(f"set({few.advice})") and "--set" not in few._repr_html_()
    for call, words in [
        (lambda: committee.set({"training.eta": -1}), "with set({'training.eta': -1})"),
        (lambda: committee.analyze(kappa=True), "drop `kappa=True`"),
        (lambda: committee.theory(threads=0), "`threads` must be"),
    ]:
        with pytest.raises(InputError) as caught:
            call()
        assert words in str(caught.value) and " --" not in str(caught.value).replace("-->", "")


@pytest.mark.filterwarnings("ignore::orderpar.ResultWarning")
def test_advice_may_hold_words(committee):
    plateau = committee.set(
        student={"R": None, "init": "random"},
        time={"alpha_max": 200},
        simulation={"runs": 20},
        theory={"fluctuations": "linear"},
    )
    assert plateau.check().advice["theory.fluctuations"] == "auto"
