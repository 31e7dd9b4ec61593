"""Which robot serves which order. Nothing here is robots x orders, or cells x cells.

An assignment is int32 [N]: each robot's place in the pool, or `NO_ORDER`. Robots are `free` [N] if
they could take an order: they are on the floor, and have not begun one.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxsim import grid

from ._delivery_orders import NO_ORDER, NOBODY, Orders  # noqa: TID251

# A label holds a cost above the number of an order's place or of a robot, so the least is the best.
MOST_LABELS = 2**16
_FAR = 2**30
# More would mostly pass far orders from robot to robot, and each change costs a planner a search.
_OPEN_ROUNDS = 2
_STEP = 5  # the cost of a step toward an order, where one of the order's own length costs 1


def oldest_first(assigned: Array, orders: Orders, free: Array, idle_since: Array) -> Array:
    """The oldest orders that have no robot go to the robots that have been idle longest."""
    is_idle = free & (assigned == NO_ORDER)
    is_open = orders.waiting & (robots_of(assigned, len(orders.lengths)) == NOBODY)
    count = min(len(is_idle), len(is_open))
    robots = jnp.argsort(jnp.where(is_idle, idle_since, _FAR))[:count]
    places = jnp.argsort(jnp.where(is_open, orders.numbers, 2 * _FAR - 1))[:count]
    given = jnp.where(is_idle[robots] & is_open[places], places, assigned[robots])
    return assigned.at[robots].set(given.astype(jnp.int32))


class _Matching(NamedTuple):
    assigned: Array
    seeking: Array  # bool [N]
    unmatched: Array  # bool [P]
    rounds: Array

    def joined(self, who: Array, places: Array) -> "_Matching":
        """With the robots `who` [N] matched to their `places` [N]."""
        taken = robots_of(jnp.where(who, places, NO_ORDER), len(self.unmatched)) != NOBODY
        assigned = jnp.where(who, places, self.assigned)
        return _Matching(assigned, self.seeking & ~who, self.unmatched & ~taken, self.rounds)


def nearest_first(
    assigned: Array, orders: Orders, free: Array, positions: Array, walls: Array
) -> Array:
    """The waiting orders anew. Each round matches the pairs that are each other's cheapest.

    That is as if the cheapest pair were matched, then the next, and so on. After `_OPEN_ROUNDS`,
    the robots that are left keep their orders if those are left too.
    """
    firsts, size = orders.cells[:, 0], (walls.shape[0], walls.shape[1])
    robots, places = (jnp.arange(len(each), dtype=jnp.int32) for each in (free, firsts))
    labels = 1 << (max(len(robots), len(places)) - 1).bit_length()
    step, lengths = _STEP * labels, jnp.abs(jnp.diff(orders.cells, axis=1)).sum(axis=(1, 2))
    offers = jnp.minimum(lengths, _FAR // labels // 2).astype(jnp.int32) * labels + places

    def plane(cells: Array, values: Array, shown: Array) -> Array:
        return _FAR - grid.occupancy(cells, jnp.where(shown, _FAR - values, 0), size)

    def one_round(last: _Matching) -> _Matching:
        could_keep = last.seeking & (assigned != NO_ORDER) & last.unmatched[assigned]
        last = last.joined(could_keep & (last.rounds == _OPEN_ROUNDS), assigned)
        sources = [plane(firsts, offers, last.unmatched), plane(positions, robots, last.seeking)]
        of_orders, of_robots = _spread(jnp.stack(sources), walls, step)
        best = grid.lookup(of_orders, positions)
        seeking, wanted = last.seeking & (best < _FAR), best % labels
        matched = seeking & (grid.lookup(of_robots, firsts[wanted]) % labels == robots)
        return last._replace(seeking=seeking, rounds=last.rounds + 1).joined(matched, wanted)

    first = _Matching(jnp.where(free, NO_ORDER, assigned), free, orders.waiting, jnp.int32(0))
    return lax.while_loop(lambda m: m.seeking.any() & m.unmatched.any(), one_round, first).assigned


def _spread(planes: Array, walls: Array, step: int) -> Array:
    """int32 [2, H, W]: each cell's least label of `planes`, where each move adds a `step`.

    It stops once the first plane has settled. By then the second has come as far as any robot is
    from its best order, which is all that is read of it.
    """

    def one_wave(last: tuple[Array, Array]) -> tuple[Array, Array]:
        wide = jnp.pad(last[0], ((0, 0), (1, 1), (1, 1)), constant_values=_FAR)
        upright = jnp.minimum(wide[:, :-2, 1:-1], wide[:, 2:, 1:-1])
        level = jnp.minimum(wide[:, 1:-1, :-2], wide[:, 1:-1, 2:])
        planes = jnp.where(walls, _FAR, jnp.minimum(last[0], jnp.minimum(upright, level) + step))
        return planes, (planes[0] != last[0][0]).any()

    first = jnp.where(walls, _FAR, planes), jnp.bool_(True)
    return lax.while_loop(lambda last: last[1], one_wave, first)[0]


def robots_of(assigned: Array, pool: int) -> Array:
    """int32 [P]: the first robot that each place is assigned to, or `NOBODY`."""
    count, places = len(assigned), jnp.where(assigned == NO_ORDER, pool, assigned)
    firsts = jnp.full(pool, count, jnp.int32).at[places].min(jnp.arange(count), mode="drop")
    return jnp.where(firsts < count, firsts, NOBODY)


def lawful(wished: Array, assigned: Array, orders: Orders, free: Array) -> Array:
    """A free robot gets the place that it `wished` [N] for, if that waits and it asked first."""
    pool = len(orders.lengths)
    is_valid = free & (wished >= 0) & (wished < pool) & orders.waiting[wished]
    wished = jnp.where(is_valid, wished, NO_ORDER).astype(jnp.int32)
    is_first = is_valid & (robots_of(wished, pool)[wished] == jnp.arange(len(wished)))
    kept = jnp.where(orders.visited[assigned] > 0, assigned, NO_ORDER)
    return jnp.where(is_first, wished, kept)
