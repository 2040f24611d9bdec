"""Prints the module `orderpar.keys` for the output of `orderpar schema` on standard input."""

import json
import sys
from collections.abc import Iterator
from typing import Any

HEAD = '''"""The keywords of `Experiment` and `set`, for type checkers and editors.

`scripts/typed_keys.py` writes this file from the schema. A value is checked when it is given,
since most may be a number, a formula or an array.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypedDict

if TYPE_CHECKING:
    from pandas import DataFrame
'''


def annotation(key: str, schema: dict[str, Any]) -> str:
    """The type of the value of `key`, where None leaves it out."""
    if schema.get("type") == "array":
        return f"Sequence[{key.title()}] | None"
    if schema.get("type") != "object":
        return "Any"
    if not schema.get("properties"):
        return "Mapping[str, Any] | None"
    # A DataFrame stands for a table that has only its `file`.
    return key.title() + (" | DataFrame" if "file" in schema["properties"] else "") + " | None"


def classes(name: str, table: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """The name and the source of the class for `table`, after those for the tables in it."""
    lines = [f"class {name}(TypedDict, total=False):"]
    for key, schema in table["properties"].items():
        if (inner := schema.get("items", schema)).get("properties"):
            yield from classes(key.title(), inner)
        lines.append(f"    {key}: {annotation(key, schema)}")
    yield name, "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(HEAD, *dict(classes("Keys", json.load(sys.stdin))).values(), sep="\n\n", end="")
