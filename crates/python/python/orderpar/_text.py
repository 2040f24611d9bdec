"""The labels of a plot, as matplotlib sets them."""

import re
from typing import Literal, TypeAlias

from matplotlib import rcParams
from matplotlib.mathtext import MathTextParser

Label: TypeAlias = list[dict[Literal["words", "formula"], str]]

# What LaTeX would take for something else than itself.
COMMANDS = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    **{sign: "\\" + sign for sign in "#$%&_{}"},
}


def text(label: Label) -> str:
    """The words stay as they are, and the formulas are set."""
    spans = (words(it["words"]) if "words" in it else formula(it["formula"]) for it in label)
    # Two formulas in a row become one, as `$$` means something else to LaTeX.
    return re.sub(r"(?<!\\)\$\$", " ", "".join(spans))


def words(plain: str) -> str:
    commands = COMMANDS if rcParams["text.usetex"] else {"$": r"\$"}
    return "".join(commands.get(character, character) for character in plain)


def formula(tex: str) -> str:
    """Without LaTeX, a formula that matplotlib cannot set is shown as it was written."""
    try:
        if not rcParams["text.usetex"]:
            MathTextParser("path").parse(f"${tex}$")
    except (ValueError, RecursionError):
        return words(f"${tex}$")
    return f"${tex}$"
