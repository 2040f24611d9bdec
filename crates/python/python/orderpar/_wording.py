"""Turns the command's flags in a message into Python's calls."""

import re

CALLS = {
    "--threads": "`threads`",
    "give --out": "give `folder`",
    "drop --fixed-points": "drop `fixed_points=True`",
    "`--fixed-points`": "`analyze(fixed_points=True)`",
    "drop --kappa": "drop `kappa=True`",
    "with --finite-size": "with `finite_size=True`",
    "`orderpar presets`": "`orderpar.presets()`",
    "`orderpar optimize`": "`optimize()`",
    "`orderpar run`": "`run(folder)`",
    "the same command": "the same call",
    ", or ask for fewer with --set simulation.runs": "",
}

# The override that an error points at, which takes the rest of its line, and a row of advised ones.
BLAMED = re.compile(r"(?<=with )--set (?:!(?P<removed>\S+)|(?P<key>[^=\s]+)=(?P<value>.*))$", re.M)
ADVISED = re.compile(r"--set [\w.]+=[\w.+-]+(?: --set [\w.]+=[\w.+-]+)*")


def value_of(text: str) -> int | float | str:
    """The value in an advised override, which is a number or a word."""
    if text.isdigit():
        return int(text)
    return text if text[0].isalpha() else float(text)


def from_overrides(overrides: list[str]) -> dict[str, int | float | str]:
    """Texts such as `simulation.runs=400`, as `Experiment.set` takes them."""
    pairs = (override.split("=", 1) for override in overrides)
    return {key: value_of(text) for key, text in pairs}


def in_python(message: str) -> str:
    """The `message` of the library, for a caller who has no flags."""
    for flag, call in CALLS.items():
        message = message.replace(flag, call)
    message = BLAMED.sub(
        lambda it: f"set({{{it['key'] or it['removed']!r}: {it['value']}}})",
        message,
    )
    return ADVISED.sub(lambda it: f"set({from_overrides(it[0].split()[1::2])})", message)
