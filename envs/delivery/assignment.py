"""Which robot serves which order. Nothing here is robots x orders, or cells x cells.

An assignment is int32 [N]: each robot's place in the pool, or `NO_ORDER`. Robots are `free` [N] if
they could take an order: they are on the floor, and have not begun one.
"""

import jax.numpy as jnp
from jax import Array

from .orders import NO_ORDER, NOBODY, Orders

_NEVER = 2**30


def oldest_first(assigned: Array, orders: Orders, free: Array, idle_since: Array) -> Array:
    """The oldest orders that have no robot go to the robots that have been idle longest."""
    is_idle = free & (assigned == NO_ORDER)
    is_open = orders.waiting & (robots_of(assigned, len(orders.lengths)) == NOBODY)
    count = min(len(is_idle), len(is_open))
    robots = jnp.argsort(jnp.where(is_idle, idle_since, _NEVER))[:count]
    places = jnp.argsort(jnp.where(is_open, orders.numbers, 2 * _NEVER - 1))[:count]
    given = jnp.where(is_idle[robots] & is_open[places], places, assigned[robots])
    return assigned.at[robots].set(given.astype(jnp.int32))


def robots_of(assigned: Array, pool: int) -> Array:
    """int32 [P]: the first robot that each place is assigned to, or `NOBODY`."""
    count, places = len(assigned), jnp.where(assigned == NO_ORDER, pool, assigned)
    robots = jnp.arange(count, dtype=jnp.int32)
    firsts = jnp.full(pool, count, jnp.int32).at[places].min(robots, mode="drop")
    return jnp.where(firsts < count, firsts, NOBODY)


def lawful(wished: Array, assigned: Array, orders: Orders, free: Array) -> Array:
    """A free robot gets the place that it `wished` [N] for, if that waits and it asked first."""
    pool = len(orders.lengths)
    is_valid = free & (wished >= 0) & (wished < pool) & orders.waiting[wished]
    wished = jnp.where(is_valid, wished, NO_ORDER).astype(jnp.int32)
    is_first = is_valid & (robots_of(wished, pool)[wished] == jnp.arange(len(wished)))
    kept = jnp.where(orders.visited[assigned] > 0, assigned, NO_ORDER)
    return jnp.where(is_first, wished, kept)
