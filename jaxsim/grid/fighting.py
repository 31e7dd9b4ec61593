"""Blows between neighbours, with the result of striking them one at a time in a random order."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxsim.bits.random import Stream, distinct_ranks, seed_of
from jaxsim.grid.actions import MOVES
from jaxsim.grid.planes import agent_at
from jaxsim.inputs.values import INT32_MAX
from jaxsim.xla.fences import stored
from jaxsim.xla.indexing import pick, scatter, take
from jaxsim.xla.loops import Pace, settle

_SIDES = len(MOVES) - 1  # from which an agent can be struck
_NEVER = INT32_MAX  # as a turn


class Blows(NamedTuple):
    """What came of one step's blows.

    Attributes:
        hit: bool [N], true for the agents that struck a living enemy. That includes a kill.
        killed: bool [N], true for those whose blow was the last that the enemy could take.
        taken: int32 [N]: how many blows each agent took.
        died: bool [N], true for those who took as many as their `endurance`.
    """

    hit: Array
    killed: Array
    taken: Array
    died: Array


class _Fates(NamedTuple):
    deaths: Array  # int32 [N]: the turn in which each agent dies, or `_NEVER`
    taken: Array  # int32 [N]


def blows(
    key: Array,
    positions: Array,
    present: Array,
    teams: Array,
    aims: Array,
    endurance: Array,
    size: tuple[int, int],
) -> Blows:
    """Let agents strike the cells around them, one at a time in a random order.

    An agent that has died by its turn does not strike, and a blow at it finds an empty cell.

    Args:
        key: A JAX random key, which decides the order.
        positions: The agents' cells, int32 [N, 2]. No two that are present may share one.
        present: bool [N]. The other agents neither strike nor are struck.
        teams: Integers [N]. A blow at one's own team does nothing.
        aims: The row of `MOVES` that leads to the cell that each strikes, as integers [N]. An agent
            with any value but 1 to 8 does not strike.
        endurance: How many blows kill each agent, as integers [N] from 1.
        size: The map's `(height, width)`.

    Returns:
        The blows.
    """
    count, aims = len(positions), jnp.asarray(aims, jnp.int32)
    present, teams = jnp.asarray(present, bool), jnp.asarray(teams)
    steps = jnp.stack([stored(pick(axis, aims)) for axis in MOVES.T], axis=-1)
    found = agent_at(positions, present, positions + steps, size)
    # With no one to strike, an agent finds itself, and so its own team.
    targets = stored(jnp.where(present & (found >= 0), found, jnp.arange(count, dtype=jnp.int32)))
    at_enemy = take(teams, targets) != teams
    turns = stored(jnp.minimum(distinct_ranks(seed_of(key, Stream.BLOWS), count), _NEVER - 1))
    slots = stored(jnp.where(at_enemy, aims - 1, 0) * count + targets)

    def strikers(deaths: Array) -> Array:
        return at_enemy & (turns < deaths)

    # A death depends only on earlier turns, so each round settles at least the next one.
    def one_round(fates: _Fates) -> tuple[_Fates, Array]:
        striking, blank = strikers(fates.deaths), jnp.full(_SIDES * count, _NEVER, jnp.int32)
        incoming = scatter(blank, "min", slots, jnp.where(striking, turns, _NEVER))
        fates = _fates_under(stored(incoming).reshape(_SIDES, count), endurance)
        return fates, jnp.any(strikers(fates.deaths) != striking)

    unhurt = _Fates(jnp.full(count, _NEVER, jnp.int32), jnp.zeros(count, jnp.int32))
    deaths, taken = settle(one_round, unhurt, Pace(ahead=3))
    striking, last_turn = strikers(deaths), take(deaths, targets)
    hit, killed = striking & (turns <= last_turn), striking & (turns == last_turn)
    return Blows(hit, killed, taken, deaths != _NEVER)


def _fates_under(incoming: Array, endurance: Array) -> _Fates:
    """`incoming` [8, N] has the turn of the blow that is aimed at each agent from each side."""
    sides = list(incoming)
    deaths = jnp.full_like(sides[0], _NEVER)
    for turn in sides:
        so_far = sum((other <= turn).astype(jnp.int32) for other in sides)
        deaths = jnp.minimum(deaths, jnp.where(so_far == endurance, turn, _NEVER))
    aimed = sum((turn != _NEVER).astype(jnp.int32) for turn in sides)
    return _Fates(stored(deaths), jnp.minimum(aimed, endurance).astype(jnp.int32))
