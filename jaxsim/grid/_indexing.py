"""Indexing for indices that are known to be in range, in the forms that compile to fast code."""

from typing import Any

from jax import Array

from jaxsim.grid._stored import stored

# Plain indexing wraps negative indices and masks those out of range, at a cost per element.
IN_BOUNDS: dict[str, Any] = {"mode": "promise_in_bounds", "wrap_negative_indices": False}


def take(table: Array, indices: Array) -> Array:
    return stored(stored(table).at[stored(indices)].get(**IN_BOUNDS))


def flat_cells(positions: Array, width: int) -> Array:
    """Row-major indices [...] of positions [..., 2]."""
    return positions[..., 0] * width + positions[..., 1]
