"""Random starts and goals. The work follows the number of agents, not the size of the map."""

import jax.numpy as jnp
from jax import Array

from jaxsim.bits.random import Stream, below, permute, seed_of
from jaxsim.scenarios.regions import Regions, SparseRegion


def place(
    key: Array, regions: Regions | SparseRegion, count: int, width: int
) -> tuple[Array, Array]:
    """Distinct starts [count, 2], and distinct goals [count, 2] that are elsewhere but in reach."""
    indices = jnp.arange(count, dtype=jnp.int32)
    total = jnp.maximum(regions.count, 1)
    slots = permute(seed_of(key, Stream.STARTS), jnp.minimum(indices, total - 1), total)
    starts = regions.at(slots)

    # Shuffle each region into a ring and turn it: a permutation that leaves no cell in place.
    first, size = regions.around(starts)
    size = jnp.maximum(size, 2)
    order = seed_of(key, Stream.GOAL_ORDER)
    turn = 1 + below(seed_of(key, Stream.GOAL_SHIFT), first, size - 1)
    ring = (permute(order, slots - first, size) + turn) % size
    goals = regions.at(first + permute(order, ring, size, inverse=True))
    return as_positions(starts, width), as_positions(goals, width)


def as_positions(cells: Array, width: int) -> Array:
    """(row, col) [..., 2] of flat `cells` [...]."""
    return jnp.stack(jnp.divmod(cells, width), axis=-1)
