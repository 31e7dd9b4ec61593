"""Corridors: runs of nodes with at most two neighbours, in which agents cannot pass each other."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

JUNCTION = -1


class Roads(NamedTuple):
    neighbours: Array  # int32 [V, 4]; the node itself where the way is shut
    corridor: Array  # int32 [V]: the corridor's number, or JUNCTION
    along: Array  # int32 [V]: the place in the corridor
    can_retreat: Array  # int32 [V]: bit d is set if backing away from direction d finds a junction


def survey(neighbours: Array) -> Roads:
    """Follow every edge to the end of its corridor, by pointer jumping."""
    nodes = jnp.arange(len(neighbours), dtype=jnp.int32)[:, None]
    directions = jnp.arange(4, dtype=jnp.int32)
    is_open = neighbours != nodes
    exits = (is_open << directions).sum(axis=1, dtype=jnp.int32)
    degree = lax.population_count(exits)

    # Edge 4v + d leaves node v in direction d, and d ^ 1 is the opposite direction.
    onward = 31 - lax.clz(exits[neighbours] & ~(1 << (directions ^ 1)))
    goes_on = is_open & (degree[neighbours] == 2)
    last = jnp.where(goes_on, 4 * neighbours + onward, 4 * nodes + directions).ravel()

    def jump(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        last, length, _ = carry
        more = length[last]
        # A ring has no end. Its lengths would double for ever.
        return last[last], length + more, jnp.any((more > 0) & (length < len(neighbours)))

    start = last, goes_on.ravel().astype(jnp.int32), jnp.bool_(True)
    last, length, _ = lax.while_loop(lambda carry: carry[2], jump, start)
    last, length = last.reshape(-1, 4), length.reshape(-1, 4)
    end = neighbours.ravel()[last]
    opens = is_open & (degree[end] > 2)

    # A corridor is named by its lowest edge into a junction or, with no junction, into a dead end.
    names = jnp.where(is_open, last + jnp.where(opens, 0, last.size), 2 * last.size)
    way = names.argmin(axis=1)[:, None]
    name, along = (jnp.take_along_axis(table, way, axis=1)[:, 0] for table in (names, length))
    openings = (opens << directions).sum(axis=1, dtype=jnp.int32)[:, None]
    retreats = (degree > 2)[:, None] | (openings & ~(1 << directions) != 0)
    return Roads(
        neighbours,
        jnp.where(degree > 2, JUNCTION, name),
        along,
        (retreats << directions).sum(axis=1, dtype=jnp.int32),
    )
