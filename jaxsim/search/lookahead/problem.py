"""What one step's planning is given, and what passes to the next step.

The arrays are made in JAX and read in NumPy. A callback copies them all, so each agent's distances
are cut down to the square that it can reach.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxsim.grid.actions import NUM_ACTIONS, UP, WAIT
from jaxsim.search.costs import poses
from jaxsim.search.costs.cheapest import Fields, difference, is_lost
from jaxsim.search.costs.tolls import FAR, MAX_COST, tolls_of
from jaxsim.search.lookahead.settings import SHUT, STEP

_DEAREST = 250


class Problem(NamedTuple):
    tolls: Any  # int16 [5, H, W]
    steps: Any  # int32 [K, A]: what each action adds to a pose, by the pose's layer
    moves: Any  # int32 [K, A]: the standard move that it makes
    further: Any  # int16 [N, K, S, S]: how much further from its goal a pose is than the agent
    corners: Any  # int32 [N]: the pose at which each of those squares begins
    distances: Any  # int32 [N]: from each agent to its goal
    goals: Any  # int32 [N]: poses. An agent with no way to its goal keeps to its own cell.
    present: Any  # bool [N]
    movable: Any  # bool [N]
    allowed: Any  # bool [N, A]: the actions that each agent may take now
    lifelong: Any  # bool []
    idle: Any  # bool [N]: their goals are where they stand
    leaving: Any  # bool [N]: they have the right of way, to come out of a single lane
    goes_on: Any  # bool [N]: they get new goals when they arrive, so their later steps are free

    @classmethod
    def create(
        cls, fields: Fields, now: Array, reach: int, waiting: Array, **agents: Any
    ) -> "Problem":
        """For agents with the poses `now` [N], who go at most `reach` cells.

        To those that are `waiting` [N], no pose is nearer than their own.
        """
        _, layers, height, width = fields.table.shape
        shape = layers, min(2 * reach + 1, height), min(2 * reach + 1, width)
        tops = jnp.clip(poses.row_of(now) - reach, 0, height - shape[1])
        lefts = jnp.clip(poses.col_of(now) - reach, 0, width - shape[2])

        def cut(field: Array, top: Array, left: Array) -> Array:
            return lax.dynamic_slice(field, (0 * top, top, left), shape)

        everyone, origins = jnp.arange(len(now)), jnp.arange(layers, dtype=jnp.int32)
        here = fields.at(everyone, now)[:, None, None, None]
        further = difference(jax.vmap(cut)(fields.table, tops, lefts), here)
        further = jnp.where(waiting[:, None, None, None], 0, further)
        stays = waiting | is_lost(here.ravel())
        choices = poses.choices(origins, fields.turns)
        rows, cols = jnp.clip(fields.goals, 0, jnp.array([height, width], jnp.int32) - 1).T
        return cls(
            tolls=jnp.minimum(fields.tolls, SHUT).astype(jnp.int16),
            steps=(choices.poses - origins).T,
            moves=choices.moves.T,
            further=jnp.clip(further, -SHUT, SHUT).astype(jnp.int16),
            corners=poses.pack(tops, lefts),
            distances=fields.distances(now),
            goals=jnp.where(stays, poses.cell_of(now), poses.pack(rows, cols)),
            **agents,
        )


class Memory(NamedTuple):
    time: Any  # int32 []
    flows: Any  # float32 [5, H, W]: the running share of steps with each move out of each cell
    detours: Any  # int32 [H, W, 5]: what recent traffic adds to the costs
    crowding: Any  # float32 []
    goals: Any  # int32 [N]: poses, as of the last step
    setback: Any  # int32 [N]: how much further each agent is from its goal than it has been
    stalled: Any  # int32 [N]: the steps since it was nearer than ever
    urgency: Any  # int32 [N]: the steps on this trip in which it was stalled past its patience
    least_total: Any  # float32 []: the least sum of the distances since PIBT last played
    team_stalled: Any  # int32 []: the steps since then
    pibt_steps: Any  # int32 []: how many more PIBT plays, from this one on

    @classmethod
    def create(cls, walls: Array, present: Array) -> "Memory":
        """Until it has been measured, crowding is taken to be the share of the cells in use."""
        crowding = (present.sum() / jnp.maximum((~walls).sum(), 1)).astype(jnp.float32)
        zero, zeros = jnp.int32(0), jnp.zeros(len(present), jnp.int32)
        flows = jnp.zeros((NUM_ACTIONS, *walls.shape), jnp.float32)
        detours, never = jnp.zeros((*walls.shape, NUM_ACTIONS), jnp.int32), jnp.float32(jnp.inf)
        return cls(zero, flows, detours, crowding, zeros, zeros, zeros, zeros, never, zero, zero)


def in_steps(costs: Array, walls: Array) -> Array:
    """`costs` [H, W, 5], scaled so that a typical wait or move among `walls` costs `STEP`."""
    tolls = tolls_of(costs, walls)

    def median(tolls: Array) -> Array:
        return jnp.sort(tolls.ravel())[(tolls < FAR).sum() // 2]

    typical = jnp.minimum(jnp.maximum(median(tolls[WAIT]), median(tolls[UP:].min(0))), MAX_COST)
    scaled = (STEP * jnp.minimum(costs, MAX_COST) + typical // 2) // typical
    return jnp.where(costs > 0, jnp.clip(scaled, 1, _DEAREST), 0)
