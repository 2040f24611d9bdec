"""What a user's type checker sees."""

import re
from pathlib import Path

from mypy import api

PROGRAM = """\
import numpy as np
import orderpar

good = orderpar.Experiment(model="two-layer", teacher={"T": np.eye(2)}, case=[{"name": "a"}])
good.set({"training.eta": 1}, data={"spectrum": {"variances": [1, 2]}}, student=None)
print(good.run().verdict == "agree")
orderpar.Experiment(trainning={})  # wrong
orderpar.Experiment(training={"etta": 1})  # wrong
good.set(data={"spectrum": {"variancez": [1, 2]}})  # wrong
print(good.run().verdict == "agreed")  # wrong
"""


def test_mypy_rejects_a_misspelt_key_or_verdict():
    Path("program.py").write_text(PROGRAM)
    report, _, _ = api.run(["--strict", "program.py"])
    blamed = {int(line) for line in re.findall(r"program.py:(\d+): error", report)}
    lines = enumerate(PROGRAM.splitlines(), start=1)
    assert blamed == {number for number, line in lines if line.endswith("# wrong")}, report
