"""The rules of level-based foraging, as functions of arrays."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxsim import Outcome, State, grid

WAIT, LOAD = 0, 5
_OWN_CELL, _STEPS = grid.MOVES[:1], grid.MOVES[1:5]
SIDES = len(_STEPS)
# An approach holds the index of a food above three bits for the action that leads into it.
_ACTION_BITS = 3


class FoodBeside(NamedTuple):
    """int32 [N] each. Food lies far enough apart that no agent is beside two."""

    which: Array
    level: Array  # 0 if there is none
    toward: Array  # the action that leads into it


def map_approaches(food: Array, levels: Array, size: tuple[int, int]) -> Array:
    """int32 [H, W]: the approach from each cell beside `food` [F, 2] of `levels` [F], or 0."""
    # A side off the map falls on the food's own cell, where nobody stands while it lasts.
    sides = jnp.clip(food - _STEPS[:, None], 0, np.array(size, np.int32) - 1)
    actions = jnp.arange(1, SIDES + 1, dtype=jnp.int32)[:, None]
    indices = jnp.arange(len(food), dtype=jnp.int32)
    approaches = jnp.where(levels > 0, (indices << _ACTION_BITS) + actions, 0)
    return grid.occupancy(sides.reshape(-1, 2), approaches.ravel(), size)


def food_beside(approaches: Array, food_levels: Array, positions: Array) -> FoodBeside:
    approach = grid.lookup(approaches, positions)
    which, toward = approach >> _ACTION_BITS, approach & ((1 << _ACTION_BITS) - 1)
    return FoodBeside(which, jnp.where(toward > WAIT, food_levels[which], 0), toward)


def contested_move(state: State, actions: Array, size: tuple[int, int]) -> tuple[Array, Array]:
    """Positions [N, 2] and outcomes [N]. A move fails if anyone else would end on its cell."""
    wanted, outcome = state.terrain.move(state.positions, actions, state.present, "none")
    claims = grid.sum_near(wanted, state.present.astype(jnp.int32), size, _OWN_CELL)
    stopped = (claims > 1) & (outcome == Outcome.MOVED)
    return (
        jnp.where(stopped[:, None], state.positions, wanted),
        jnp.where(stopped, jnp.int8(Outcome.AGENT), outcome),
    )


def load(
    beside: FoodBeside, actions: Array, levels: Array, food_levels: Array, total_food: Array
) -> tuple[Array, Array]:
    """The levels [F] of the food that is left, and each agent's share [N] of `total_food`."""
    lift = jnp.where((beside.level > 0) & (actions == LOAD), levels, 0)
    lifted = jnp.zeros_like(food_levels).at[beside.which].add(lift)
    together = lifted[beside.which]
    won = jnp.where(together >= beside.level, lift * beside.level, 0)
    shares = won / jnp.maximum(together.astype(jnp.float32) * total_food, 1)
    return jnp.where(lifted >= food_levels, 0, food_levels), shares


def three_weakest(levels: Array, used: Array, max_level: int) -> Array:
    """The sum of the three lowest `levels` [N] in use, counted level by level to need no sort."""
    weaker = (used & (levels <= jnp.arange(max_level)[:, None])).sum(axis=1)
    return jnp.maximum(jnp.minimum(used.sum(), 3) - weaker, 0).sum(dtype=jnp.int32)


def misplaced(food: Any, starts: Any) -> str | None:
    """What is wrong with the cells of `food` [F, 2], on the host."""
    starts = set(map(tuple, starts.tolist()))
    taken: set[tuple[int, int]] = set()
    for row, col in food.tolist():
        if (row, col) in starts:
            return f"an agent starts on the food at {(row, col)}"
        around = {(row + down, col + right) for down, right in grid.MOVES[:5].tolist()}
        if around & taken:
            return f"the food at {(row, col)} is within two steps of other food"
        taken |= around
    return None
