"""Costs that spread a crowd over a map, found by traffic assignment.

Trips like the team's own take their cheapest routes, and each batch of them makes the moves that
it uses dearer for oncoming and for crossing traffic. Routes thus sort themselves into one-way
streets, and leave the bottlenecks, such as the roads along stations, to the trips that need them.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsim.bits.random import below, bits
from jaxsim.grid.actions import NUM_ACTIONS, NUM_DIRECTIONS, UP, WAIT, direction_of, opposite
from jaxsim.search.costs import poses
from jaxsim.search.costs.cheapest import cheapest, no_endings
from jaxsim.search.costs.tolls import FAR, against_lanes, ahead, lanes, tolls_of
from jaxsim.xla.indexing import IN_BOUNDS
from jaxsim.xla.loops import Pace, settle

COST_NAMES = ("lanes", "traffic")

_TRIPS = 128  # in a batch, which has one goal
# Few goals would leave streaks on a large map. A batch takes about as long as one agent's field.
_FEWEST_BATCHES, _MOST_BATCHES, _AGENTS_PER_BATCH = 256, 2048, 4
_MEMORY_SHARE = 8  # a batch counts for about an eighth of all batches
_TRIP = 256  # what one trip adds to the flow of a move
_SEED = np.array([1, 2], np.uint32)  # fixed, so that the costs do not depend on a policy's key

# Loads are in 64ths of an agent for each cell, and a free move costs `_FREE`.
_ONE, _FREE, _DEAREST = 64, 16, 640
_ONCOMING, _CROWDING = 64, 40  # the extra cost of a load of one
# Below the one density agents dodge each other at no cost, and above the other no detour is free.
_SPARSE, _MOST_DENSITY = 6, 32


class _Assignment(NamedTuple):
    costs: Array  # int32 [H, W, 5]
    flows: Array  # int32 [5, H, W]


def named_costs(name: str, walls: Array, *team: Any) -> Array:
    """int32 [H, W, 5]. `team` is the other arguments of `traffic`."""
    return lanes(walls) if name == "lanes" else traffic(walls, *team)


def traffic(walls: Array, origins: Array, goals: Array, present: Array, turns: bool) -> Array:
    """int32 [H, W, 5]: costs among `walls` [H, W], for the agents that are `present` [N].

    A trip leads from one of their `origins` [N, 2] to one of their `goals` [N, 2].
    """
    present_so_far = jnp.cumsum(present, dtype=jnp.int32)
    num_agents, num_free = present_so_far[-1], jnp.maximum((~walls).sum(dtype=jnp.int32), 1)
    density = jnp.clip((_ONE * num_agents // num_free - _SPARSE) * 5 // 4, 0, _MOST_DENSITY)
    batches = jnp.clip(num_agents // _AGENTS_PER_BATCH, _FEWEST_BATCHES, _MOST_BATCHES)
    memory = batches // _MEMORY_SHARE
    against = against_lanes(walls)

    def one_batch(batch: Array, last: _Assignment) -> _Assignment:
        counters = batch * (_TRIPS + 1) + jnp.arange(_TRIPS + 1, dtype=jnp.int32)
        ranks = below(jnp.asarray(_SEED), counters, num_agents)
        agents = jnp.searchsorted(present_so_far, ranks + 1)
        rows, cols = origins[agents[1:]].T
        starts = poses.pack(rows, cols, counters[1:] % NUM_DIRECTIONS if turns else 0)
        flows = last.flows - last.flows // memory
        flows = _drive(tolls_of(last.costs, walls), starts, goals[agents[0]], flows, turns)
        # Lanes break the symmetry at first, and fade as the loads come to mean something.
        trust = jnp.minimum(3 * _ONE * batch // batches, _ONE)
        lane = jnp.where(against, _FREE * density * (_ONE - trust) // _ONE**2, 0)
        extra = _congestion(flows, density, num_free) * trust // _ONE
        return _Assignment(jnp.minimum(_FREE + lane + extra, _DEAREST), flows)

    start = _Assignment(
        jnp.full((*walls.shape, NUM_ACTIONS), _FREE, jnp.int32),
        jnp.zeros((NUM_ACTIONS, *walls.shape), jnp.int32),
    )
    needed = jnp.where(density > 0, batches, 0)
    costs, flows = lax.fori_loop(jnp.int32(0), needed, one_batch, start)
    # Waiting a step loses as much as the mean move that is made.
    used = jnp.moveaxis(flows[UP:], 0, -1) // (memory * _TRIP // 16)
    wait = jnp.maximum((used * costs[..., UP:]).sum() // jnp.maximum(used.sum(), 1), _FREE)
    with_wait: Array = costs.at[..., WAIT].set(wait.astype(jnp.int32))
    return with_wait


def _congestion(flows: Array, density: Array, num_free: Array) -> Array:
    """int32 [H, W, 5]: what each move costs beyond a free one."""
    mean = jnp.maximum((flows[UP:] // _ONE).sum(dtype=jnp.int32) // (num_free // _ONE + 1), 1)
    loads = jnp.minimum(flows * density // mean, 8 * _ONE)
    through = loads[UP:].sum(axis=0, dtype=jnp.int32)
    extra = [jnp.zeros_like(through)]
    for move in range(UP, NUM_ACTIONS):
        oncoming = ahead(loads[UP + opposite(direction_of(move))], move, 0)
        crowding = ahead(through, move, 0) ** 2 // _ONE
        extra.append((_ONCOMING * oncoming + _CROWDING * crowding) // _ONE)
    return jnp.stack(extra, axis=-1)


class _Trips(NamedTuple):
    poses: Array  # int32 [trips]
    flows: Array
    time: Array


def _drive(tolls: Array, starts: Array, goal: Array, flows: Array, turns: bool) -> Array:
    """`flows`, with the cheapest routes from `starts` to `goal` added. Ties are drawn at random."""
    field = cheapest(tolls, goal, no_endings(turns))
    seed = _SEED + poses.pack(*goal).astype(jnp.uint32)

    def one_step(trips: _Trips) -> tuple[_Trips, Array]:
        here = trips.poses
        moves, following = poses.choices(here, turns)
        left = poses.at(field, poses.layer_of(here), here)
        totals = poses.at(tolls, moves, here) + poses.at(
            field, poses.layer_of(following), following
        )
        going = (left > 0) & (left < FAR)
        counters = trips.time * moves.size + jnp.arange(moves.size).reshape(moves.shape)
        chance = bits(seed, counters) | 1
        best = jnp.where(totals == left, chance, 0).argmax(axis=0)[None]
        move, pose = (jnp.take_along_axis(table, best, 0)[0] for table in (moves, following))
        places = trips.flows.at[move, poses.row_of(here), poses.col_of(here)]
        flows = places.add(jnp.where(going, _TRIP, 0), **IN_BOUNDS)
        return _Trips(jnp.where(going, pose, here), flows, trips.time + 1), going.any()

    return settle(one_step, _Trips(starts, flows, jnp.int32(0)), Pace(per_test=8)).flows
