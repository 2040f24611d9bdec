"""Figures."""

import io
from pathlib import Path

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest

from orderpar import Experiment, InputError


def legend_of(figure):
    legends = (axes.get_legend() for axes in figure.axes)
    return [text.get_text() for legend in legends if legend for text in legend.get_texts()]


def test_a_figure_fits_a_column_explains_its_marks_and_saves(study):
    settings = dict(mpl.rcParams)
    figure = study.plot()
    assert figure.get_figwidth() == 3.375
    entries = "\n".join(legend_of(figure))
    for meaning in ("theory", "standard error", "spread", "residual", r"\eta $ = 0.5"):
        assert meaning in entries
    figure.savefig("a.pdf")
    assert Path("a.pdf").read_bytes().startswith(b"%PDF")
    drawn = figure.get_tightbbox()
    assert 0 <= drawn.x0 and drawn.x1 <= 3.375 and 0 <= drawn.y0
    assert {**mpl.rcParams, "backend": None} == {**settings, "backend": None}


def test_the_points_are_the_runs_and_the_line_is_the_theory_in_detail(committee):
    result = committee.check()
    _, axes = plt.subplots()
    assert result.plot(y="R_1_1", ax=axes) is axes.figure
    line, points = axes.lines[:2]
    curve = result.curve("R_1_1")
    np.testing.assert_array_equal(points.get_ydata().astype(float), curve["mean"])
    assert len(line.get_xdata()) > 100
    np.testing.assert_allclose(np.interp(curve.index, *line.get_data()), curve["theory"], 1e-6)


def test_every_plot_has_a_name_and_takes_the_keys_of_a_file(study):
    for name in study.plots:
        assert study.plot(name).axes[0].has_data()
    one = study.plot(cases="eta=1", y_scale="log", x_range=(1, 4)).axes[0]
    assert (one.get_yscale(), one.get_xlim()) == ("log", (1, 4))
    own = study.experiment.set(plot=[{"y": "Q_1_1"}, {"x": "training.eta"}]).theory().plot()
    assert sum(axes.has_data() for axes in own.axes) == 2
    for keys, key in [
        ({"y": "Z"}, "plot.y"),
        ({"name": "Z"}, "name"),
        ({"colour": 1}, "plot.colour"),
    ]:
        with pytest.raises(InputError) as caught:
            study.plot(**keys)
        assert caught.value.key == key


def test_a_style_overrides_ours(study):
    style = {"font.size": 13, "figure.figsize": (7, 5), "axes.prop_cycle": plt.cycler(color="rg")}
    with plt.style.context(style):
        figure = study.plot()
    assert (figure.get_figwidth(), figure.axes[0].yaxis.label.get_fontsize()) == (7, 13)
    assert {line.get_color() for line in figure.axes[0].lines} == {"r", "g", "black"}


def test_formulas_are_set_and_all_else_stays_text(committee):
    names = [r"$\eta = 1$", "$5 or $6", r"$\nonsense{$", "_a"]
    result = committee.set(case=[{"name": name} for name in names]).theory()
    figure = result.plot(y_label=r"$\frac{1}{2}\epsilon$ in %")
    figure.savefig(io.BytesIO(), format="pdf")
    assert figure.axes[0].get_ylabel() == r"$\frac{1}{2}\epsilon$ in %"
    shown = [text.lstrip("\u200b") for text in legend_of(figure)[:4]]
    assert shown == [r"$\eta = 1$", r"\$5 or \$6", r"\$\nonsense{\$", "_a"]


def test_counts_get_whole_ticks_and_the_spectrum_its_rates(committee):
    widths = committee.set(sweep={"student.hidden": [2, 3, 4]}).theory()
    assert all(tick % 1 == 0 for tick in widths.plot(x="student.hidden").axes[0].get_xticks())
    rates = committee.set(sweep={"training.eta": [0.5, 1, 2, 3]}).theory()
    marks = rates.plot(x="training.eta", y="eigenvalues").axes[0].texts
    assert [mark.xy[0] for mark in marks] == [
        rates.experiment.analyze()[0][it] for it in ("eta_opt", "eta_c")
    ]


@pytest.mark.parametrize(
    ("time", "scales"),
    [
        ({"alpha_max": 5}, ("linear", "linear")),
        ({"alpha_max": 1000, "spacing": "log"}, ("log", "log")),
        ({"alpha_max": 1000}, ("linear", "log")),
    ],
)
def test_the_axes_suit_the_values(time, scales):
    axes = Experiment(model="perceptron", time=time).theory().plot().axes[0]
    assert (axes.get_xscale(), axes.get_yscale()) == scales


def test_matplotlib_knows_every_sign_that_becomes_a_formula(committee):
    signs = "αβγδεζηθκλμνξπρστφϕχψω ΓΔΘΛΞΠΣΦΨΩ ∞±·×→≈∼∝≤≥≠⟨⟩∂∇√…ℓ⊥∥∗≪≫− x₁₂ 10⁹"
    label = committee.theory().plot(x_label=signs).axes[0].get_xlabel()
    assert label.isascii() and r"\$" not in label


def test_a_users_axes_keep_their_legend_and_go_on_with_their_colours(committee):
    cases = [{"name": "slow", "training": {"eta": 0.5}}, {"name": "fast"}]
    _, axes = plt.subplots()
    (mine,) = axes.plot([0, 2], [0.1, 0.1], label="mine")
    committee.set(case=cases).theory().plot(ax=axes)
    for legend in (axes.get_legend(), axes.legend(loc="lower left")):
        assert {"mine", "slow", "fast"} <= {text.get_text() for text in legend.get_texts()}
    (later,) = axes.plot([0, 2], [0.2, 0.2])
    colours = [mpl.colors.to_hex(line.get_color()) for line in axes.lines]
    assert all(colours.count(mpl.colors.to_hex(it.get_color())) == 1 for it in (mine, later))
