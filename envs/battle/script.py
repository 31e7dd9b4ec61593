"""An opponent for Battle-v0 that needs no training."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxsim import TimeStep, grid

from . import rules
from .task import BattleState

_LOTS = 64  # that break ties
_FAR = 2**20  # further than on any map


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Charge:
    """Each agent strikes the weakest enemy beside it, or else moves as near to an enemy as it can.

    It knows where all enemies are, and measures distance as if there were no walls. Ties are drawn
    at random. `charge` is an instance, which the commands take as `jaxsim.envs.battle:charge`.
    """

    def init(self, key: Array, state: Any, params: Any) -> tuple[()]:
        if not isinstance(state, BattleState):
            raise ValueError("the policy charge plays only Battle-v0")
        return ()

    def act(
        self, key: Array, carry: Any, state: BattleState, ts: TimeStep, params: Any
    ) -> tuple[Any, Array]:
        size = state.walls.shape[0], state.walls.shape[1]
        cells, is_red = state.positions, state.teams == 0
        red, blue = (
            grid.occupancy(cells, state.health * (state.present & team), size)
            for team in (is_red, ~is_red)
        )
        taken = state.walls | (red > 0) | (blue > 0)
        lots = grid.random_integers(key, jnp.arange(len(rules.STEPS) * len(cells)), _LOTS)

        def of_enemy(red: Array, blue: Array, steps: Any) -> Array:
            """[S, N], at each of the `steps` [S, 2] from each agent."""
            there = cells + steps[:, None]
            return jnp.where(is_red, grid.lookup(blue, there), grid.lookup(red, there))

        def least(costs: Array) -> Array:
            return (costs * _LOTS + lots[: costs.size].reshape(costs.shape)).argmin(axis=0)

        distances = of_enemy(_distances(red > 0), _distances(blue > 0), rules.STEPS)
        blocked = grid.lookup(taken, cells + rules.STEPS[:, None], True).at[rules.WAIT].set(False)
        moves = least(jnp.where(blocked, 2 * _FAR, distances))
        health = of_enemy(red, blue, rules.REACH)
        attacks = rules.FIRST_ATTACK + least(jnp.where(health > 0, health, _FAR))
        actions = jnp.where((health > 0).any(axis=0), attacks, moves)
        return carry, rules.half_turned(actions, state.turned)


def _distances(marked: Array) -> Array:
    """int32 [H, W]: the straight steps from each cell to the nearest of the `marked` [H, W]."""
    distances = jnp.where(marked, 0, _FAR)
    for axis, along in enumerate(jnp.indices(marked.shape, sparse=True)):
        before = lax.cummin(distances - along, axis) + along
        distances = jnp.minimum(before, lax.cummin(distances + along, axis, reverse=True) - along)
    return distances


charge = Charge()
