"""Indexing for indices that are known to be in range."""

from typing import Any

from jax import Array

# Plain indexing wraps negative indices and masks those out of range, at a cost per element.
IN_BOUNDS: dict[str, Any] = {"mode": "promise_in_bounds", "wrap_negative_indices": False}


def take(table: Array, indices: Array) -> Array:
    return table.at[indices].get(**IN_BOUNDS)


def flat_cells(positions: Array, width: int) -> Array:
    """Row-major indices [...] of positions [..., 2]."""
    return positions[..., 0] * width + positions[..., 1]


def read_cells(plane: Array, positions: Array) -> Array:
    """The values [...] of a plane [H, W] at positions [..., 2]."""
    return take(plane.ravel(), flat_cells(positions, plane.shape[1]))
