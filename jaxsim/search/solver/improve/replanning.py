"""One attempt: take a neighbourhood out of the reservations, and plan its members in turn."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxsim.search.solver.improve.neighbourhoods import MOST_MEMBERS, Draw, Timetable, choose
from jaxsim.search.solver.spacetime.reservations import toggle
from jaxsim.search.solver.spacetime.waves import Query, quickest_path
from jaxsim.xla.fences import stored
from jaxsim.xla.loops import Pace, settle
from jaxsim.xla.scalars import entry, put, row

# How much later a member may arrive than it did. Its goal stays reserved for the time after that,
# so the work of an attempt does not grow with the horizon.
_MOST_DELAY = 64


class Attempt(NamedTuple):
    """The members are listed in the order in which they are planned."""

    members: Array  # int32 [K]
    old_paths: Array  # int32 [K, T + 1]
    latest: Array  # int32 [K]: the last time for which a member's path is taken out or entered
    paths: Array  # int32 [K + 1, T + 1], of the members that are placed
    costs: Array  # int32 [K + 1], likewise
    num_placed: Array  # int32 []: the attempt has succeeded if this is `Draw.size`
    slack: Array  # int32 []: the delay that the other members may have, in all


class _Replanning(NamedTuple):
    attempt: Attempt
    planes: Array
    waves: Array
    going: Array  # bool []


class _Toggling(NamedTuple):
    place: Array
    planes: Array


def replan(
    table: Timetable, planes: Array, waves: Array, draw: Draw
) -> tuple[Attempt, Array, Array]:
    """The attempt; `planes` with the members' old paths out and their new ones in; and `waves`."""
    chosen, waves = choose(table, planes, waves, draw)
    places, length = jnp.arange(MOST_MEMBERS, dtype=jnp.int32), len(table.paths)
    order = stored(lax.rem(places + draw.first, draw.size))
    members, old_paths = stored(chosen.members[order]), stored(chosen.paths[order])
    costs, distances = stored(table.costs[members]), stored(table.distances[members])
    delays = jnp.where(places < draw.size, costs - distances, 0)
    slack = draw.allowance + delays.sum(dtype=jnp.int32)
    latest = stored(jnp.minimum(jnp.minimum(distances + slack, costs + _MOST_DELAY), length - 1))

    def place_next(last: _Replanning) -> tuple[_Replanning, Array]:
        attempt, place = last.attempt, last.attempt.num_placed
        distance, held_until = entry(distances, place), entry(latest, place)
        deadline = jnp.where(last.going, jnp.minimum(held_until, distance + attempt.slack), -1)
        guide, seed = stored(row(old_paths, place)), draw.seed + (place + 1) * length
        query = Query(guide, jnp.int32(0), deadline, held_until, seed)
        found, arrival, path, waves = quickest_path(table.free, last.planes, last.waves, query)
        planes = toggle(last.planes, path, jnp.where(found, held_until + 1, 0))
        attempt = attempt._replace(
            paths=put(attempt.paths, (place, 0), path),
            costs=put(attempt.costs, (place,), arrival),
            num_placed=place + found,
            slack=attempt.slack - jnp.where(found, arrival - distance, 0),
        )
        going = found & (attempt.num_placed < draw.size)
        return _Replanning(attempt, planes, waves, going), going

    # Under `vmap`, a lane that has finished goes on writing to the place after its last.
    paths, costs = jnp.zeros((MOST_MEMBERS + 1, length), jnp.int32), jnp.pad(costs, (0, 1))
    attempt = Attempt(members, old_paths, latest, paths, costs, jnp.int32(0), slack)
    planes = toggle_paths(planes, old_paths, latest, draw.size)
    last = settle(place_next, _Replanning(attempt, planes, waves, jnp.bool_(True)), Pace())
    return last.attempt, last.planes, last.waves


def toggle_paths(planes: Array, paths: Array, latest: Array, count: Array) -> Array:
    """Enter or take out the first `count` of `paths` [K, T + 1], each up to its `latest` [K]."""

    def toggle_next(last: _Toggling) -> tuple[_Toggling, Array]:
        length = jnp.where(last.place < count, entry(latest, last.place) + 1, 0)
        planes = toggle(last.planes, stored(row(paths, last.place)), length)
        return _Toggling(last.place + 1, planes), last.place + 1 < count

    return settle(toggle_next, _Toggling(jnp.int32(0), planes), Pace()).planes
