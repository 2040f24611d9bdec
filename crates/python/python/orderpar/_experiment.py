"""An experiment, and what can be done with it."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any, Self, TypeAlias, Unpack

import numpy as np

from . import _core, _spread, _state, _values
from ._errors import InputError
from ._monitor import Monitor
from ._result import Findings
from ._signals import saving_on_termination
from ._wording import in_python
from .keys import Keys

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from numpy.typing import ArrayLike, NDArray
    from pandas import DataFrame

Path: TypeAlias = str | PathLike[str]
Curve: TypeAlias = Callable[[float], Any]


class Result(Findings):
    """The curves, the runs and the verdict. It displays as a table, and in a notebook with a plot.

    Where a method takes `case` and `N`, either may be left out if there is only one.
    """

    __module__ = "orderpar"

    experiment: Experiment
    """The experiment that it is of."""

    def __init__(self, experiment: Experiment, outcome: _core.Outcome, threads: int | None) -> None:
        self.experiment = experiment
        super().__init__(outcome, threads)

    def __getstate__(self) -> tuple[Experiment, bytes]:
        return self.experiment, self._outcome.to_bytes()

    def __setstate__(self, state: tuple[Experiment, bytes]) -> None:
        self.experiment, self._threads = state[0], None
        with Monitor(progress=False) as monitor:
            self._outcome = _core.Outcome.from_bytes(self.experiment._inner, state[1], monitor)


class Experiment:
    """A checked experiment, which never changes.

    The keywords are the tables of an experiment file. A matrix or a list may be a numpy array, a
    file may be a DataFrame, and None leaves a key out.

    >>> experiment = Experiment(model="two-layer", teacher={"T": np.eye(2)}, time={"alpha_max": 9})
    >>> experiment.set({"sweep": {"training.eta": [0.5, 1]}}).cases
    ['eta=0.5', 'eta=1']

    Every method that computes releases the GIL, stops on Ctrl-C, and takes two keywords:
    `threads`, by default all cores, and `progress`, by default on in a terminal or a notebook.
    Bad input raises `InputError`.
    """

    __module__ = "orderpar"

    def __init__(self, **keys: Unpack[Keys]) -> None:
        tables: dict[str, bytes] = {}
        self._inner = _core.Experiment.from_keys(_values.plain(keys, "", tables), tables)

    @classmethod
    def load(cls, file_or_preset: Path) -> Self:
        """Reads the file at this path or, if there is none, the preset of this name."""
        return cls._wrapping(_core.Experiment.load(file_or_preset))

    @classmethod
    def from_toml(cls, text: str) -> Self:
        """Reads the text of an experiment file."""
        return cls._wrapping(_core.Experiment.from_toml(text, {}))

    def set(self, changes: Mapping[str, Any] | None = None, /, **tables: Unpack[Keys]) -> Self:
        """A copy with keys changed in every case, as by the command's `--set`.

        `set({"training.eta": 0.5})` and `set(training={"eta": 0.5})` are the same. A key that is
        set leaves any sweep. None takes a key or a table out.
        """
        given: dict[str, bytes] = {}
        values = [
            (key, None if value is None else _values.plain(value, key, given))
            for key, value in _values.with_removals({**(changes or {}), **tables})
        ]
        return self._wrapping(self._inner.set(values, given))

    @property
    def cases(self) -> list[str]:
        """The names of its cases."""
        return self._inner.cases()

    @property
    def toml(self) -> str:
        """Its file as a results directory keeps it, with the defaults written out."""
        return self._inner.to_toml()[0]

    def run(
        self,
        folder: Path | None = None,
        *,
        executor: Executor | None = None,
        shards: int = _spread.SHARDS,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> Result:
        """Simulates, solves the theory and compares the two.

        With a `folder` it writes a results directory, as the command does. Runs that are there
        already are not computed again, so the same call resumes a job and extends it.

        An `executor` trains the runs as so many `shards`, each a task for one core. Its workers
        must share the folder. The theory and any further looks take the `threads` of this process.
        """
        with saving_on_termination(), Monitor(threads, progress) as monitor:
            if executor is not None:
                if folder is None:
                    problem = "`executor` needs a `folder` that its workers share; give one"
                    raise InputError(problem, "folder")
                shared = os.path.abspath(os.path.expanduser(folder))
                lacking = self._inner.split(shared, _values.count("shards", shards), monitor)
                _spread.spread(shared, lacking, executor, monitor)
            outcome = self._inner.run(folder, monitor)
        return Result(self, outcome, threads)

    def check(
        self,
        theory: Curve | Mapping[str, Curve] | DataFrame | None = None,
        *,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> Result:
        """Judges the runs against `theory`, or else the built-in one. It refuses if there is none.

        `theory` is as for `with_theory`.
        """
        judged = self if theory is None else self.with_theory(theory)
        with Monitor(threads, progress) as monitor:
            outcome = judged._inner.check(monitor)
        return Result(judged, outcome, threads)

    def with_theory(self, theory: Curve | Mapping[str, Curve] | DataFrame) -> Self:
        """A copy with your own theory in place of the built-in one.

        It is one of these:

        - A function from α to `eps_g`. It is called with one number at a time, a few hundred times,
          between zero and the last α.
        - A dict with such a function for the name of each case.
        - A DataFrame with the columns `alpha` and any observables, and `case` if the cases differ.
        """
        if _values.is_frame(theory):
            return self._wrapping(self._inner.with_theory_table(_values.to_csv(theory)))
        curves: Mapping[str, Any]
        curves = theory if isinstance(theory, Mapping) else dict.fromkeys(self.cases, theory)
        if not all(callable(curves.get(case)) for case in self.cases):
            wanted = "a function of alpha, a DataFrame, or a dict with a function for each case"
            raise InputError(f"`theory` must be {wanted}", "theory")

        def eps_g(case: str, alpha: float) -> float:
            value = np.asarray(curves[case](alpha))
            if value.size != 1 or value.dtype.kind not in "iuf":
                problem = f"must give one real number, but at alpha = {alpha} gives {value}"
                raise InputError(f"`theory` {problem}", "theory")
            return float(value.item())

        return self._wrapping(self._inner.with_theory(eps_g))

    def theory(
        self,
        *,
        finite_size: bool = False,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> Result:
        """The theory alone. `finite_size` adds the predicted bias and spread at each N."""
        with Monitor(threads, progress) as monitor:
            outcome = self._inner.theory(finite_size, monitor)
        return Result(self, outcome, threads)

    def simulate(self, *, threads: int | None = None, progress: bool | None = None) -> Result:
        """The runs alone."""
        with Monitor(threads, progress) as monitor:
            outcome = self._inner.simulate(monitor)
        return Result(self, outcome, threads)

    def weights(
        self,
        run: int = 0,
        alpha: float | None = None,
        *,
        case: str | None = None,
        N: int | None = None,
        progress: bool | None = None,
    ) -> dict[str, NDArray[np.float64]]:
        """Trains one run again from its seed, up to `alpha` or to the end, and gives its weights.

        `J` and `B` have a row for each unit, or are a perceptron's vectors. Two layers add `w`,
        `theta`, `v` and `teacher_theta`, and a typed model its scalars as `w`. An average adds
        `J_avg` and so on. The units are in the run's own order, whatever `observe.align` says.
        """
        where = (case, _values.whole_number("N", N))
        with Monitor(1, progress) as monitor:
            return dict(self._inner.weights(where, _values.count("run", run), alpha, monitor))

    def analyze(
        self,
        *,
        fixed_points: bool = False,
        kappa: bool = False,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> list[dict[str, Any]]:
        """The behaviour at large α: a dict for each case, with `eta_c`, `eigenvalues` and so on.

        `fixed_points` gives instead those of a two-layer or typed model, and `kappa` a
        perceptron's rule against the aligned field.
        """
        if fixed_points and kappa:
            raise InputError("`kappa` cannot go with `fixed_points`; ask for one", "kappa")
        with Monitor(threads, progress) as monitor:
            if fixed_points:
                text = self._inner.fixed_points(monitor)
            else:
                text = self._inner.analyze_kappa(monitor) if kappa else self._inner.analyze(monitor)
        return [_values.with_arrays(case) for case in json.loads(in_python(text))]

    def optimize(
        self,
        folder: Path | None = None,
        *,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> list[dict[str, Any]]:
        """The schedule that ends with the least error: a dict for each case.

        `eps_g` is that error. `alpha` has the start of each cell, and `eta` or the other controls
        their values there; a constant control is a plain number. `schedule` is a DataFrame of them,
        which `set({"training.eta": best["schedule"]})` follows. A `folder` gets the files
        that the command writes.
        """
        import pandas as pd

        with Monitor(threads, progress) as monitor:
            text, schedules = self._inner.optimize(folder, monitor)
        arrays = [{name: np.array(values) for name, values in columns} for columns in schedules]
        return [
            {**columns, **fields, "schedule": pd.DataFrame(columns)}
            for fields, columns in zip(json.loads(text), arrays, strict=True)
        ]

    def derivation(self) -> str:
        """What a typed model's loss or update comes to: the pushes, mixing and scalars' steps."""
        return self._inner.derivation()

    def start(self, *, case: str | None = None) -> dict[str, NDArray[np.float64]]:
        """The order parameters at α = 0, as `drift` takes them."""
        return _state.to_dict(self._inner.start(case))

    def drift(
        self, *, alpha: float = 0, case: str | None = None, **state: ArrayLike
    ) -> dict[str, NDArray[np.float64]]:
        """The right side of the equations of motion: d/dα of `Q`, `R`, `w` and `theta`.

        The state is given by keywords of those names, and the start supplies the rest. Schedules
        are taken at `alpha`. A perceptron has `Q`, `R` and, if it is adaptive, `disagreement`.
        A typed model has its scalars in `w`, in the order of their names.
        """
        at = _state.changed(self._inner.start(case), state)
        return _state.to_dict(self._inner.drift(case, at, alpha))

    def __repr__(self) -> str:
        return f"<orderpar.Experiment>\n{self.toml}"

    def __getstate__(self) -> tuple[str, dict[str, bytes]]:
        return self._inner.to_toml()

    def __setstate__(self, state: tuple[str, dict[str, bytes]]) -> None:
        self._inner = _core.Experiment.from_toml(*state)

    @classmethod
    def _wrapping(cls, inner: _core.Experiment) -> Self:
        experiment = cls.__new__(cls)
        experiment._inner = inner
        return experiment


def load(folder: Path, *, threads: int | None = None, progress: bool | None = None) -> Result:
    """Opens the finished job in a results directory, without training it and without writing there.

    The stored runs are judged against the stored theory.
    """
    with Monitor(threads, progress) as monitor:
        experiment, outcome = _core.load(folder, monitor)
    return Result(Experiment._wrapping(experiment), outcome, threads)
