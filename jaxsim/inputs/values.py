"""Users' values, turned into arrays and checked on the host."""

import difflib
from collections.abc import Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

INT32_MAX = 2**31 - 1

# A NumPy array, or a tracer whose values cannot be checked.
HostArray = Any


class OptionError(ValueError):
    """A bad value for `option`, which a config reader can trace back to its line."""

    def __init__(self, message: str, option: str = "") -> None:
        super().__init__(message)
        self.option = option


def is_traced(*trees: object) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(trees))


def as_array(name: str, value: Any) -> HostArray:
    """Lists go through NumPy once: `jnp.array` reads them 40 to 70 times slower."""
    if isinstance(value, jax.core.Tracer):
        return value
    try:
        array = np.asarray(value)
    except jax.errors.TracerArrayConversionError:
        return jnp.asarray(value)
    except ValueError:
        raise OptionError(f"{name} is ragged: {_uneven_row(value)}", name) from None
    if array.dtype.kind in "OSUcMm":
        raise OptionError(f"{name} must hold numbers, got {value!r:.60}", name)
    return array


def _uneven_row(rows: Any) -> str:
    lengths = [len(row) if hasattr(row, "__len__") else 1 for row in rows]
    for index, length in enumerate(lengths):
        if length != lengths[0]:
            return f"row {index} has {length} entries and row 0 has {lengths[0]}"
    return "its rows differ in shape"


def require_integers(name: str, array: HostArray) -> None:
    if array.size and not jnp.issubdtype(array.dtype, jnp.integer):
        raise OptionError(f"{name} must be integers, got {array.dtype}", name)


def as_integers(name: str, value: Any, limit: int = INT32_MAX) -> HostArray:
    """An int32 array whose values lie within +-limit."""
    array = as_array(name, value)
    require_integers(name, array)
    if array.size and not is_traced(array) and (array.min() < -limit or array.max() > limit):
        raise OptionError(f"{name} must lie within ±{limit:,}", name)
    return array.astype(np.int32, copy=False)


def as_scalar(
    name: str, value: Any, dtype: Any, low: float | None = None, high: float | None = None
) -> HostArray:
    """One strongly typed number, however it was spelled, so that it never recompiles."""
    array = as_array(name, value)
    if array.size != 1:
        raise OptionError(f"{name} must be one number, got shape {array.shape}", name)
    if not is_traced(array):
        number = array.item()
        whole = dtype == np.int32
        if isinstance(number, bool) != (dtype == np.bool_):
            wanted = "true or false" if dtype == np.bool_ else "a number"
            raise OptionError(f"{name} must be {wanted}, got {number}", name)
        if not abs(number) <= float(np.finfo(np.float32).max) or (whole and number % 1):
            wanted = "a whole number" if whole else "finite"
            raise OptionError(f"{name} must be {wanted}, got {number}", name)
        if whole:
            low, high = -INT32_MAX if low is None else low, INT32_MAX if high is None else high
        if low is not None and number < low:
            raise OptionError(f"{name} must be at least {low:,}, got {number:,}", name)
        if high is not None and number > high:
            raise OptionError(f"{name} must be at most {high:,}, got {number:,}", name)
    return array.reshape(()).astype(dtype)


def as_count(name: str, value: Any, low: int, high: int = INT32_MAX) -> int:
    """A Python int, for a value that fixes a shape."""
    return int(as_scalar(name, value, np.int32, low, high))


def unknown(kind: str, name: object, valid: Iterable[str]) -> str:
    """A message for a mistyped name, with the nearest valid one."""
    names = sorted(valid)
    nearest = difflib.get_close_matches(str(name), names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return f"unknown {kind} {name!r}.{hint} Choose from: {', '.join(names)}"


def require_choice(name: str, value: object, valid: Iterable[str]) -> None:
    if not isinstance(value, str) or value not in valid:
        raise OptionError(unknown(name, value, valid), name)
