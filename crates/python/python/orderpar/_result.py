"""What a call found."""

from __future__ import annotations

import io
import json
import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core, _values
from ._errors import ResultWarning
from ._monitor import Monitor

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from numpy.typing import NDArray
    from pandas import DataFrame

# The rest are in `Result.warnings` alone.
MAX_WARNINGS = 20


class Findings:
    """All of a `Result` that needs no experiment."""

    def __init__(self, outcome: _core.Outcome, threads: int | None) -> None:
        self._outcome, self._threads = outcome, threads
        for warning in self.warnings[:MAX_WARNINGS]:
            warnings.warn(warning, ResultWarning, stacklevel=4)

    @property
    def verdict(self) -> str:
        """The worst of any case: "agree", "inconclusive" (also if none is judged) or "disagree"."""
        return self._outcome.verdict()

    @property
    def reasons(self) -> list[str]:
        """Why the verdict is not "agree", and what to do."""
        return self._outcome.reasons()

    @property
    def advice(self) -> dict[str, Any]:
        """The changes for `Experiment.set` that should decide an inconclusive verdict, if any."""
        return _values.from_overrides(self._outcome.advice())

    @property
    def warnings(self) -> list[str]:
        """What else to know. Each was also issued as a `ResultWarning`."""
        return self._outcome.warnings()

    @cached_property
    def table(self) -> DataFrame:
        """The columns of `curves.csv`: a row for each case, N, α and observable."""
        import pandas as pd

        csv = io.BytesIO(self._outcome.csv())
        table = pd.read_csv(csv, dtype=str, keep_default_na=False, na_values=[""])
        # In some versions, pandas' own parser gets the last digit wrong.
        for name in table.columns.difference(["case", "observable", "note"]):
            is_count = name in ("N", "runs", "diverged") and table[name].notna().all()
            table[name] = table[name].astype(int if is_count else float)
        # In the file, an apostrophe keeps a spreadsheet from taking a name for a formula.
        table["case"] = table["case"].str.replace(r"^'('*(\s*[-=+@]|[\t\r]))", r"\1", regex=True)
        return table

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The contents of `summary.json`."""
        summary: dict[str, Any] = json.loads(self._outcome.summary_json())
        return summary

    @cached_property
    def cases(self) -> DataFrame:
        """A row for each case, by name: its swept numbers, `verdict`, `reasons` and `advice`."""
        import pandas as pd

        rows = [
            {
                "case": name,
                **{key: number for key, number in swept if number is not None},
                "verdict": verdict,
                "reasons": reasons,
                "advice": _values.from_overrides(advice),
            }
            for name, swept, verdict, reasons, advice in self._outcome.cases()
        ]
        return pd.DataFrame(rows).set_index("case")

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
        """An array by run and point, with NaN from where a run diverged. `curve` has the α."""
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
        return self._outcome.text()

    def _repr_html_(self) -> str:
        with Monitor(self._threads) as monitor:
            return self._outcome.html(monitor)
