"""The rule "nearest": the cheapest pair of a free robot and a waiting order, then the next.

Each round matches the pairs that are each other's cheapest. A round floods the map, and matches at
most one order of each cell. So once the orders that are left lie on few cells, the distances to
those are measured once, and the other rounds read them from a table. A small pool starts so.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxsim import grid

from .assignment import robots_of
from .orders import NO_ORDER, NOBODY, Orders

# A label holds a cost above the number of an order's place or of a robot, so the least is the best.
MOST_LABELS = 2**16
_FAR = 2**30
# More would mostly pass far orders from robot to robot, and each change costs a planner a search.
_OPEN_ROUNDS = 2
_STEP = 5  # the cost of a step toward an order, where one of the order's own length costs 1
_GROUP = 32  # the docks that are measured by one flood, as the bits of a word
_MOST_GROUPS = 8
_PAIRS_PER_GROUP = 16  # fewer are matched sooner by floods


class _Matching(NamedTuple):
    assigned: Array
    seeking: Array  # bool [N]
    unmatched: Array  # bool [P]
    rounds: Array

    @property
    def most_pairs(self) -> Array:
        return jnp.minimum(self.seeking.sum(), self.unmatched.sum())

    def joined(self, who: Array, places: Array) -> "_Matching":
        """With the robots `who` [N] matched to their `places` [N]."""
        taken = robots_of(jnp.where(who, places, NO_ORDER), len(self.unmatched)) != NOBODY
        assigned = jnp.where(who, places, self.assigned)
        return _Matching(assigned, self.seeking & ~who, self.unmatched & ~taken, self.rounds)

    def keeping(self, old: Array) -> "_Matching":
        """After `_OPEN_ROUNDS`, a robot keeps its `old` [N] order if both are left."""
        could_keep = self.seeking & (old != NO_ORDER) & self.unmatched[old]
        return self.joined(could_keep & (self.rounds == _OPEN_ROUNDS), old)

    def after_round(self, best: Array, nearest: Array, labels: int) -> "_Matching":
        """From the labels [N] of each robot's `best` order, and of that order's `nearest` robot."""
        seeking = self.seeking & (best < _FAR)
        matched = seeking & (nearest % labels == jnp.arange(len(best)))
        return self._replace(seeking=seeking, rounds=self.rounds + 1).joined(matched, best % labels)


def nearest_first(
    assigned: Array, orders: Orders, free: Array, positions: Array, walls: Array
) -> Array:
    """The waiting orders anew."""
    firsts, size = orders.cells[:, 0], (walls.shape[0], walls.shape[1])
    robots, places = (jnp.arange(len(each), dtype=jnp.int32) for each in (free, firsts))
    labels = 1 << (max(len(robots), len(places)) - 1).bit_length()
    lengths = jnp.abs(jnp.diff(orders.cells, axis=1)).sum(axis=(1, 2))
    offers = jnp.minimum(lengths, _FAR // labels // 2).astype(jnp.int32) * labels + places
    groups = min((min(len(robots), len(places)) - 1) // _PAIRS_PER_GROUP, _MOST_GROUPS)

    def plane(cells: Array, values: Array, shown: Array) -> Array:
        return _FAR - grid.occupancy(cells, jnp.where(shown, _FAR - values, 0), size)

    def one_round(last: _Matching) -> _Matching:
        last = last.keeping(assigned)
        sources = [plane(firsts, offers, last.unmatched), plane(positions, robots, last.seeking)]
        of_orders, of_robots = _spread(jnp.stack(sources), walls, _STEP * labels)
        best = grid.lookup(of_orders, positions)
        return last.after_round(best, grid.lookup(of_robots, firsts[best % labels]), labels)

    def docks_of(last: _Matching) -> Array:
        """int32 [P]: the cells of the unmatched orders, numbered from 0, and -1 for the others."""
        leaders = grid.lookup(grid.occupancy(firsts, places * last.unmatched, size), firsts)
        numbers = jnp.cumsum(last.unmatched & (leaders == places), dtype=jnp.int32) - 1
        return jnp.where(last.unmatched, numbers[leaders], -1)

    def floods_on(last: _Matching) -> Array:
        if not groups:
            return last.most_pairs > 0
        needed = docks_of(last).max() // _GROUP + 1
        pays = (needed <= groups) & (last.most_pairs > _PAIRS_PER_GROUP * needed)
        return (last.most_pairs > 0) & ~(pays & (last.rounds > _OPEN_ROUNDS))

    first = _Matching(jnp.where(free, NO_ORDER, assigned), free, orders.waiting, jnp.int32(0))
    if len(places) <= _GROUP:
        last, groups = first, 1
    else:
        last = lax.while_loop(floods_on, one_round, first)
    if not groups:
        return last.assigned
    docks = jnp.where(last.most_pairs > 0, docks_of(last), -1)
    moves = _moves_to_docks(groups, docks, firsts, positions, walls)
    return _by_table(last, assigned, moves, docks, offers, labels).assigned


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


def _moves_to_docks(
    groups: int, docks: Array, firsts: Array, positions: Array, walls: Array
) -> Array:
    """int32 [groups, 32, N]: each robot's distance to each dock, or `_FAR`."""
    bits = jnp.uint32(1) << jnp.arange(_GROUP, dtype=jnp.uint32)
    size, count = (walls.shape[0], walls.shape[1]), len(positions)

    def one_wave(last: tuple[Array, Array, Array, Array]) -> tuple[Array, Array, Array, Array]:
        reached, moves, wave, _ = last
        is_there = grid.lookup(reached, positions) & bits[:, None] != 0
        wide = jnp.pad(reached, 1)
        around = wide[:-2, 1:-1] | wide[2:, 1:-1] | wide[1:-1, :-2] | wide[1:-1, 2:]
        grown = jnp.where(walls, 0, reached | around)
        return (
            grown,
            jnp.where(is_there, moves.clip(max=wave), _FAR),
            wave + 1,
            (grown != reached).any(),
        )

    def one_group(group: Array, table: Array) -> Array:
        marks = jnp.where(docks // _GROUP == group, bits[docks % _GROUP], 0)
        sources = jnp.where(walls, 0, grid.occupancy(firsts, marks, size))
        first = sources, table[group], jnp.int32(0), jnp.bool_(True)
        return table.at[group].set(lax.while_loop(lambda last: last[3], one_wave, first)[1])

    blank = jnp.full((groups, _GROUP, count), _FAR, jnp.int32)
    table: Array = lax.fori_loop(0, docks.max() // _GROUP + 1, one_group, blank)
    return table


def _by_table(
    last: _Matching, old: Array, moves: Array, docks: Array, offers: Array, labels: int
) -> _Matching:
    step, (groups, _, count) = _STEP * labels, moves.shape
    most, robots = (_FAR - 1) // step, jnp.arange(count, dtype=jnp.int32)
    costs = jnp.where(moves <= most, moves.clip(max=most) * step, _FAR)
    used = docks.max() // _GROUP + 1

    def one_round(last: _Matching) -> _Matching:
        last, heads = last.keeping(old), jnp.full(groups * _GROUP, _FAR, jnp.int32)
        heads = heads.at[docks].min(jnp.where(last.unmatched, offers, _FAR)).reshape(groups, -1)

        def one_group(group: Array, found: tuple[Array, Array]) -> tuple[Array, Array]:
            cost, head = costs[group], heads[group][:, None]
            best = (jnp.minimum(cost, _FAR - head) + head).min(axis=0)
            nearest = jnp.where(last.seeking, cost + robots, _FAR).min(axis=1)
            return jnp.minimum(found[0], best), found[1].at[group].set(nearest)

        blank = jnp.full(count, _FAR, jnp.int32), jnp.zeros_like(heads)
        best, nearest = lax.fori_loop(0, used, one_group, blank)
        return last.after_round(best, nearest.ravel()[docks[best % labels]], labels)

    return lax.while_loop(lambda last: last.most_pairs > 0, one_round, last)
