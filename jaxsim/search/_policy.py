"""PIBT as a policy, on maps that exist only on the device."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from flax import struct
from jax import Array

from jaxsim._baselines import directions_to_goals
from jaxsim.grid import MOVES, Directions, same_cell
from jaxsim.grid._indexing import flat_cells
from jaxsim.grid._random import Stream, distinct_ranks, seed_of
from jaxsim.scenarios._placement import as_positions
from jaxsim.search._corridors import Roads, survey
from jaxsim.search._pibt import Crowd, demote, pibt_step
from jaxsim.state import TimeStep


class _Planner(NamedTuple):
    directions: Directions
    roads: Roads
    priorities: Array  # int32 [N]
    goals: Array  # int32 [N, 2], as of the last step


class Pibt(struct.PyTreeNode):
    """Priority inheritance with backtracking. It never proposes a move that `follow` stops."""

    def init(self, key: Array, state: Any, params: Any) -> _Planner:
        ranks = distinct_ranks(seed_of(key, Stream.POLICY), len(state.positions))
        priorities = ranks.argsort().argsort().astype(jnp.int32)
        return _Planner(
            directions_to_goals("pibt", state),
            survey(_neighbours(state.walls)),
            priorities,
            state.goals,
        )

    def act(
        self, key: Array, carry: _Planner, state: Any, ts: TimeStep, params: Any
    ) -> tuple[_Planner, Array]:
        width, directions = state.walls.shape[1], carry.directions.retarget(state.goals)
        priorities = demote(carry.priorities, same_cell(state.positions, carry.goals))
        nodes, goals = flat_cells(state.positions, width), flat_cells(state.goals, width)
        actions, _, _ = pibt_step(
            seed_of(key, Stream.POLICY),
            carry.roads,
            lambda agents, nodes: directions.closer(as_positions(nodes, width), agents),
            Crowd(nodes, goals, state.present, priorities),
        )
        return _Planner(directions, carry.roads, priorities, state.goals), actions


def _neighbours(walls: Array) -> Array:
    """int32 [H * W, 4]: the graph whose nodes are all the cells."""
    height, width = walls.shape
    cells, bordered = (
        jnp.arange(walls.size, dtype=jnp.int32),
        jnp.pad(walls, 1, constant_values=True),
    )
    ahead = [
        jnp.where(
            (walls | bordered[1 + down :, 1 + right :][:height, :width]).ravel(),
            0,
            down * width + right,
        )
        for down, right in MOVES[1:5].tolist()
    ]
    return cells[:, None] + jnp.stack(ahead, axis=1).astype(jnp.int32)
