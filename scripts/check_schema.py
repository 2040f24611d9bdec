#!/usr/bin/env python3
"""Checks that the JSON Schema accepts files that orderpar runs, and rejects mistakes.

Usage: check_schema.py FILE.toml...    (with `orderpar` on the PATH)
"""

import json
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from jsonschema import Draft7Validator

START = 'model = "Perceptron"\ntime.alphas = [1]\n'

# Whether each is valid is orderpar's to say.
SPELLINGS = [
    'training.rule = "AdaTron"\nstudent.Q = 1',
    'training.rule = "adatrom"',
    '"training.eta" = 0.5',
    '"training.etta" = 0.5',
    '"training.eta" = true',
    'data.queries = "True"',
    '"observe.escape.level" = 0.3',
    '"observe.escape" = { level = 0.3 }',
    'observe = { "escape.level" = 0.3, "derived.twice" = "2 * Q" }',
    '"observe.derived.twice" = "2 * Q"',
    '"sweep.training.eta" = [1, 2]',
    "sweep.training.eta = [1, 2]",
    '[[case]]\n"simulation.engine" = "REDUCED"',
    '[[plot]]\nx_scale = "Log"',
]


def runs(text: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "experiment.toml")
        path.write_text(text)
        return subprocess.run(["orderpar", "theory", path], capture_output=True).returncode == 0


def main() -> int:
    validator = Draft7Validator(json.loads(subprocess.check_output(["orderpar", "schema"])))
    expected = {Path(name).read_text(): True for name in sys.argv[1:]}
    expected |= {START + lines: runs(START + lines) for lines in SPELLINGS}
    wrong = [text for text in expected if validator.is_valid(tomllib.loads(text)) != expected[text]]
    for text in wrong:
        print(f"the schema {'rejects' if expected[text] else 'accepts'}:\n{text}\n")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
