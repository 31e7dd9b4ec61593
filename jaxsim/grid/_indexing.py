"""Indexing for indices that are known to be in range, in the forms that compile to fast code."""

from typing import Any, cast

import jax
from jax import Array, lax
from jax.experimental.layout import Layout, with_layout_constraint

# Plain indexing wraps negative indices and masks those out of range, at a cost per element.
IN_BOUNDS: dict[str, Any] = {"mode": "promise_in_bounds", "wrap_negative_indices": False}


def stored(array: Array) -> Array:
    """`array` itself, with a hint to compute it once and keep it in memory.

    XLA's CPU backend would fuse the arithmetic into each lookup that uses it, and there it is
    repeated, one element at a time and with unpredictable branches.
    """
    if jax.default_backend() != "cpu":
        return array
    if jax.__version_info__ >= (0, 11):
        return cast("Array", lax.optimization_barrier(array))
    # JAX 0.10 drops barriers before it fuses, but does not fuse across a layout constraint.
    return cast("Array", with_layout_constraint(array, Layout(tuple(range(array.ndim)))))


def take(table: Array, indices: Array) -> Array:
    return stored(stored(table).at[stored(indices)].get(**IN_BOUNDS))


def flat_cells(positions: Array, width: int) -> Array:
    """Row-major indices [...] of positions [..., 2]."""
    return positions[..., 0] * width + positions[..., 1]
