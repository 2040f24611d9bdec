"""Python's values as an experiment file would have them, and back."""

from __future__ import annotations

import hashlib
import io
import numbers
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np

from ._errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

# No key holds anything deeper, and a list that contains itself has no end.
MAX_DEPTH = 12


def is_frame(value: object) -> TypeGuard[DataFrame]:
    """Whether it is a DataFrame, without importing pandas to find out."""
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


def to_csv(frame: DataFrame) -> bytes:
    """An index that has a name, such as `alpha`, becomes a column. Default labels are no names."""
    is_column = any(name is not None and name not in frame for name in frame.index.names)
    has_names = any(name != place for place, name in enumerate(frame.columns.to_numpy()))
    return frame.to_csv(index=is_column, header=has_names).encode()


def to_npy(rows: Any) -> bytes:
    """A matrix of inputs, as `numpy.save` writes it."""
    try:
        array = np.asarray(rows)
        file = io.BytesIO()
        np.save(file, array, allow_pickle=False)
    except ValueError as error:
        problem = "must be a matrix of numbers, with rows of one length and no other objects"
        raise InputError(f"`data.file` {problem}; try astype(float)", "data.file") from error
    return file.getvalue()


def stored(contents: bytes, tables: dict[str, bytes]) -> str:
    """The name that stands for a file with these `contents`, which go into `tables`."""
    name = f"<table {hashlib.sha256(contents).hexdigest()[:12]}>"
    tables[name] = contents
    return name


def plain(value: Any, key: str, tables: dict[str, bytes], depth: int = 0) -> Any:
    """`value` in the types of TOML. A DataFrame or a matrix goes into `tables`, as a file."""
    is_listed = key == "data.file" and isinstance(value, list | tuple)
    if is_listed or (key.endswith("data.file") and hasattr(value, "__array__")):
        return stored(to_npy(value), tables)
    # The arrays and scalars of numpy, pandas, JAX and PyTorch all have this.
    if hasattr(value, "tolist"):
        value = value.tolist()
    if is_frame(value):
        name = stored(to_csv(value), tables)
        return name if key.split(".")[-1] == "file" else {"file": name}
    if isinstance(value, bool | str):
        return value
    if isinstance(value, os.PathLike):
        return os.path.abspath(os.path.expanduser(value))
    if isinstance(value, numbers.Integral) and abs(int(value)) < 2**63:
        return int(value)
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
        return float(value)
    if isinstance(value, Mapping) and depth < MAX_DEPTH:
        prefix = f"{key}." if key else ""
        given = ((str(name), item) for name, item in value.items() if item is not None)
        return {name: plain(item, prefix + name, tables, depth + 1) for name, item in given}
    if isinstance(value, Iterable) and not isinstance(value, bytes | set) and depth < MAX_DEPTH:
        return [plain(item, key, tables, depth + 1) for item in value]
    wanted = "a number below 2^63, a word or formula as text, an array, a dict or a DataFrame"
    raise InputError(f"`{key}` cannot be this {type(value).__name__}; give {wanted}", key)


def with_removals(changes: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The items of `changes`, each after the full name of any None in its table."""
    for name, value in changes.items():
        if isinstance(value, Mapping) and prefix.count(".") < MAX_DEPTH:
            yield from (it for it in with_removals(value, f"{prefix}{name}.") if it[1] is None)
        yield f"{prefix}{name}", value


def count(name: str, value: float) -> int:
    """An argument that counts something, which may be written like `1e4`."""
    if not (isinstance(value, numbers.Real) and 0 <= float(value) < 2**63 and value == int(value)):
        raise InputError(f"`{name}` must be a whole number from zero up, not {value!r}", name)
    return int(value)


def whole_number(name: str, value: float | None) -> int | None:
    """Such an argument, which may be left out."""
    return None if value is None else count(name, value)


def with_arrays(value: Any) -> Any:
    """Parsed JSON, with an array for each list of numbers or of rows."""
    if isinstance(value, dict):
        return {name: with_arrays(item) for name, item in value.items()}
    if not isinstance(value, list):
        return value
    if value and not any(isinstance(item, dict | str) for item in value):
        return np.array(value, dtype=float)
    return [with_arrays(item) for item in value]
