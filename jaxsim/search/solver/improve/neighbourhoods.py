"""Which agents are planned again together: a delayed one, and those in the way of its best path."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxsim.bits.random import mix
from jaxsim.inputs.limits import MAX_AGENTS
from jaxsim.search.solver.spacetime.cells import cell_col, cell_row
from jaxsim.search.solver.spacetime.reservations import is_held
from jaxsim.search.solver.spacetime.waves import Query, quickest_path
from jaxsim.xla.fences import stored
from jaxsim.xla.scalars import column, entry, put, row

MOST_MEMBERS = 8
SHARE_BITS = 16

# A time's claim to supply a member is an int32. From its highest field to its lowest: whether the
# wish is blocked at that time, chance, and the time itself.
_TIME_BITS, _CHANCE_BITS = 15, 12
MAX_LENGTH = 1 << _TIME_BITS
# An agent's nearness is an int32 too: whether it is a member already, its distance, its index.
_IS_MEMBER, _FARTHEST = 2**30, 2**30 // MAX_AGENTS - 1


class Draw(NamedTuple):
    """What the host chooses for one attempt. All are int32 [], or lead with the attempts."""

    agent: Any
    share: Any  # how far along the agent's path its wish begins, out of 2^SHARE_BITS
    size: Any  # the number of members
    first: Any  # the member that is planned first. The others follow in turn.
    allowance: Any  # by how much the cost may rise
    seed: Any


class Timetable(NamedTuple):
    """A plan that is being improved. All paths run on to the horizon T."""

    free: Any  # uint32 [W / 32, H]: the map
    distances: Any  # int32 [N]
    paths: Any  # int32 [T + 1, N]
    costs: Any  # int32 [N]


class Neighbourhood(NamedTuple):
    """Only the first `Draw.size` of the K places count."""

    members: Array  # int32 [K]
    paths: Array  # int32 [K, T + 1]


class _Choosing(NamedTuple):
    chosen: Neighbourhood
    claims: Array  # int32 [T + 1]
    marks: Array  # int32 [N]: `_IS_MEMBER` or 0


def choose(
    table: Timetable, planes: Array, waves: Array, draw: Draw
) -> tuple[Neighbourhood, Array]:
    """The neighbourhood, and `waves` to use again.

    The agent's wish is a path that it would take on an empty map. Each further member is the agent
    nearest to the wish at a random time, and times at which the wish is blocked come first.
    """
    length, num_agents = table.paths.shape
    own, cost = stored(column(table.paths, draw.agent)), entry(table.costs, draw.agent)
    query = Query(own, (draw.share * cost) >> SHARE_BITS, cost, cost, draw.seed)
    wish = quickest_path(table.free, None, waves, query)
    times, agents = jnp.arange(length, dtype=jnp.int32), jnp.arange(num_agents, dtype=jnp.int32)

    def add(place: Array, choosing: _Choosing) -> _Choosing:
        (members, paths), claims, marks = choosing
        time = claims.max() & (MAX_LENGTH - 1)
        wanted, cells = entry(wish.path, time), row(table.paths, time)
        distances = abs(cell_row(cells) - cell_row(wanted)) + abs(
            cell_col(cells) - cell_col(wanted)
        )
        nearness = marks + jnp.minimum(distances, _FARTHEST) * MAX_AGENTS + agents
        member = nearness.min() & (MAX_AGENTS - 1)
        path = stored(column(table.paths, member))
        return _Choosing(
            Neighbourhood(put(members, (place,), member), put(paths, (place, 0), path)),
            jnp.where((path == wish.path) | (times == time), 0, claims),
            put(marks, (member,), _IS_MEMBER),
        )

    alone = Neighbourhood(jnp.full(MOST_MEMBERS, draw.agent), jnp.tile(own, (MOST_MEMBERS, 1)))
    marks = jnp.where(agents == draw.agent, jnp.int32(_IS_MEMBER), 0)
    start = _Choosing(alone, _claims(planes, wish.path, query), marks)
    return lax.fori_loop(jnp.int32(1), draw.size, add, start).chosen, wish.waves


def _claims(planes: Array, wish: Array, query: Query) -> Array:
    """int32 [T + 1], which are 0 outside the query's times."""

    def claim(time: Array, claims: Array) -> Array:
        cell, last_cell = entry(wish, time), entry(wish, time - 1)
        head_on = is_held(planes, time - 1, cell) & is_held(planes, time, last_cell)
        blocked = (cell != entry(query.guide, time)) & (is_held(planes, time, cell) | head_on)
        chance = mix((query.seed - time).astype(jnp.uint32)) >> (32 - _CHANCE_BITS)
        rank = (blocked.astype(jnp.int32) << _CHANCE_BITS) + chance.astype(jnp.int32)
        return put(claims, (time,), (rank << _TIME_BITS) + time)

    claims: Array = lax.fori_loop(query.start, query.deadline + 1, claim, jnp.zeros_like(wish))
    return claims
