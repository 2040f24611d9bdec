"""What a call found."""

from __future__ import annotations

import io
import json
import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from . import _core, _values
from ._errors import InputError, ResultWarning
from ._monitor import Monitor
from ._wording import from_overrides, in_python

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from numpy.typing import NDArray
    from pandas import DataFrame

Verdict: TypeAlias = Literal["agree", "inconclusive", "disagree"]

# The rest are in `Result.warnings` alone.
MAX_WARNINGS = 20


def flattened(fields: dict[str, Any]) -> dict[str, Any]:
    """With two entries for each estimate: its value under its own name, and its error."""
    flat = {}
    for name, field in fields.items():
        if isinstance(field, dict):
            flat[name], flat[f"{name}_error"] = field["value"], field["error"]
        else:
            flat[name] = field
    return flat


class Findings:
    """All of a `Result` that needs no experiment."""

    def __init__(self, outcome: _core.Outcome, threads: int | None) -> None:
        self._outcome, self._threads = outcome, threads
        for warning in self.warnings[:MAX_WARNINGS]:
            warnings.warn(warning, ResultWarning, stacklevel=4)

    @property
    def verdict(self) -> Verdict:
        """The worst of any case: "agree", "inconclusive" (also if none is judged) or "disagree"."""
        return self._outcome.verdict()

    @property
    def reasons(self) -> list[str]:
        """Why the verdict is not "agree", and what to do."""
        return [in_python(reason) for reason in self._outcome.reasons()]

    @property
    def advice(self) -> dict[str, Any]:
        """The changes for `Experiment.set` that should decide an inconclusive verdict, if any."""
        return from_overrides(self._outcome.advice())

    @property
    def warnings(self) -> list[str]:
        """What else to know. Each was also issued as a `ResultWarning`."""
        return [in_python(warning) for warning in self._outcome.warnings()]

    @cached_property
    def table(self) -> DataFrame:
        """`curves.csv` and the swept keys: a row for each case, N, α and observable."""
        import pandas as pd

        csv = io.BytesIO(self._outcome.csv())
        table = pd.read_csv(csv, dtype=str, keep_default_na=False, na_values=[""])
        # In some versions, pandas' own parser gets the last digit wrong.
        for name in table.columns.difference(["case", "observable", "note"]):
            is_count = name in ("N", "runs", "diverged") and table[name].notna().all()
            table[name] = table[name].astype(int if is_count else float)
        # In the file, an apostrophe keeps a spreadsheet from taking a name for a formula.
        table["case"] = table["case"].str.replace(r"^'('*(\s*[-=+@]|[\t\r]))", r"\1", regex=True)
        return self._with_swept_keys(table)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The contents of `summary.json`."""
        summary: dict[str, Any] = json.loads(self._outcome.summary_json())
        return summary

    @cached_property
    def cases(self) -> DataFrame:
        """A row for each case, by name: its swept keys, `verdict`, `reasons` and `advice`."""
        import pandas as pd

        rows = [
            (name, verdict, [in_python(reason) for reason in reasons], from_overrides(advice))
            for name, _, verdict, reasons, advice in self._outcome.cases()
        ]
        cases = pd.DataFrame(rows, columns=["case", "verdict", "reasons", "advice"])
        return self._swept_keys.join(cases.set_index("case"))

    @cached_property
    def scaling(self) -> DataFrame:
        """The study over a list of N: a row for each case, observable, α and N.

        The columns are the fields of `scaling` in `summary.json`. Each estimate has its standard
        error beside it, as `n_bias` has in `n_bias_error`.
        """
        import pandas as pd

        rows = [
            {"case": case["case"], **flattened(study), **flattened(at_size)}
            for case in self.summary["cases"]
            for study in case.get("scaling", [])
            for at_size in study["sizes"]
        ]
        if not rows:
            problem = "this result has no scaling study; `run` a list of N that have one limit"
            raise InputError(f"`simulation.N`: {problem}", "simulation.N")
        return self._with_swept_keys(pd.DataFrame(rows).drop(columns="sizes"))

    @cached_property
    def _swept_keys(self) -> DataFrame:
        """By case, each key's number, or else its value as the name of the case shows it."""
        import pandas as pd

        rows = {
            name: {
                key: label.split("=", 1)[-1] if number is None else number
                for (key, number), label in swept
            }
            for name, swept, *_ in self._outcome.cases()
        }
        return pd.DataFrame(list(rows.values()), index=pd.Index(list(rows), name="case"))

    def _with_swept_keys(self, table: DataFrame) -> DataFrame:
        return table.join(self._swept_keys, on="case")

    def curve(
        self, observable: str = "eps_g", *, case: str | None = None, N: int | None = None
    ) -> DataFrame:
        """One curve, indexed by α: its `theory`, `mean`, `sem` and the other numbers of `table`."""
        import pandas as pd

        columns = self._outcome.curve(observable, case, _values.whole_number("N", N))
        return pd.DataFrame(dict(columns)).set_index("alpha")

    def runs(
        self, observable: str = "eps_g", *, case: str | None = None, N: int | None = None
    ) -> NDArray[np.float64]:
        """An array by run and point, with NaN from where a run diverged. `curve` has the α.

        A network's `Q`, `R`, `w` and `theta` come whole, with further axes for their units.
        """
        with Monitor(self._threads) as monitor:
            return self._outcome.runs(observable, case, _values.whole_number("N", N), monitor)

    def escape_times(self, *, case: str | None = None, N: int | None = None) -> NDArray[np.float64]:
        """The α at which each run crosses the level of `observe.escape`; NaN if it never does."""
        return self._outcome.escape_times(case, _values.whole_number("N", N))

    @property
    def plots(self) -> list[str]:
        """The names that `plot` takes."""
        return self._outcome.plots()

    def plot(
        self,
        name: str | None = None,
        *,
        y: str | Sequence[str] | None = None,
        cases: str | Sequence[str] | None = None,
        ax: Axes | Sequence[Axes] | None = None,
        residuals: bool = True,
        **keys: Any,
    ) -> Figure:
        """Draws with matplotlib, at the width of a journal's column, and returns the figure.

        By default it draws the experiment's own plots one below the other, or else the learning
        curves. `name` picks one of `plots`, and `x` or `y` without a name start a new plot. `y`,
        `cases` and `keys` are those of a `[[plot]]`, such as `x="N"`, `show="collapse"` or
        `y_label=r"$\\epsilon$"`.

        With `ax` it draws into your axes, a plot in each, and leaves out the residuals. Colours,
        fonts and sizes follow any style that you have set.
        """
        from ._plot import draw

        keys = _values.plain({"y": y, "cases": cases, **keys}, "plot", {})
        names: Sequence[str | None] = [name]
        if name is None and "x" not in keys and "y" not in keys:
            names = self._outcome.own_plots() or self.plots[:1]
        axes = None if ax is None else list(np.ravel(np.array(ax, dtype=object)))
        with Monitor(self._threads) as monitor:
            wanted = names if axes is None else names[: len(axes)]
            plots = [json.loads(self._outcome.figure_json(it, keys, monitor)) for it in wanted]
        return draw(plots, axes, residuals)

    def __repr__(self) -> str:
        return in_python(self._outcome.text())

    def _repr_html_(self) -> str:
        with Monitor(self._threads) as monitor:
            return in_python(self._outcome.html(monitor))
