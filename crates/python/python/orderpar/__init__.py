"""Simulation, theory and a statistical verdict for on-line learning in teacher-student networks.

>>> import orderpar
>>> experiment = orderpar.Experiment(model="perceptron", time={"alpha_max": 2})
>>> result = experiment.run()
>>> result.verdict
'agree'
>>> result.runs("eps_g").shape
(100, 51)
"""

from . import _core, keys
from ._errors import InputError, ResultWarning
from ._experiment import Experiment, Result, load
from ._result import Verdict

__all__ = [
    "Experiment",
    "InputError",
    "Result",
    "ResultWarning",
    "Verdict",
    "keys",
    "load",
    "presets",
]
__version__: str = _core.__version__


def presets() -> dict[str, str]:
    """What each preset shows, by the name that `Experiment.load` takes."""
    return dict(_core.presets())
