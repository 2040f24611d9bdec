"""The manual's Python, the docstrings and the notebooks run."""

import doctest
import inspect
import re
from pathlib import Path

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

import orderpar

ROOT = Path(__file__).parents[3]
PAGES = [
    pytest.param(it, marks=[pytest.mark.slow] * (it.name == "studies.md"))
    for it in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    if "```python" in it.read_text()
]


@pytest.mark.filterwarnings("ignore::orderpar.ResultWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs(page):
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)), names)
    assert any(isinstance(it, orderpar.Result) for it in names.values())


def test_everything_public_is_documented():
    page = (ROOT / "docs/python.md").read_text()
    for owner in (orderpar.Experiment, orderpar.Result):
        for name, member in vars(owner).items():
            assert name.startswith("_") or (inspect.getdoc(member) and f"`{name}" in page), name
    runner = doctest.DocTestRunner()
    for example in doctest.DocTestFinder().find(orderpar, extraglobs={"np": np}):
        runner.run(example)
    assert runner.tries > 0 == runner.failures


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.name)
def test_a_notebook_runs_and_shows_each_figure_once(path):
    notebook = NotebookClient(nbformat.read(path, as_version=4)).execute()
    shown = [[it.get("data", {}) for it in cell.get("outputs", [])] for cell in notebook.cells]
    assert max(sum("image/png" in data for data in cell) for cell in shown) == 1
    assert any("<svg" in data.get("text/html", "") for cell in shown for data in cell)
