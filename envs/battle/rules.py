"""The actions, the hit points and the first formation of MAgent2's battle."""

import math

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxsim import grid

_AROUND = np.indices((5, 5), np.int32).reshape(2, -1).T - 2  # in reading order
STEPS = _AROUND[abs(_AROUND).sum(axis=1) <= 2]  # [13, 2]: the first actions, which move
REACH = _AROUND[abs(_AROUND).max(axis=1) == 1]  # [8, 2]: the other actions, which attack
WAIT, FIRST_ATTACK = len(STEPS) // 2, len(STEPS)
_AIMS = [grid.MOVES.tolist().index(step) for step in REACH.tolist()]

# In tenths of MAgent2's hit points.
FULL_HEALTH, _DAMAGE, _HEALING = 100, 20, 1

# The columns of the two front ranks, counted from the middle one.
_RED_FRONT, _BLUE_FRONT = -5, 3


def fight(
    key: Array,
    positions: Array,
    present: Array,
    teams: Array,
    health: Array,
    actions: Array,
    size: tuple[int, int],
) -> tuple[grid.Blows, Array]:
    """The blows of a step, and the `health` [N] after them and the healing."""
    aims = sum(aim * (actions == action) for action, aim in enumerate(_AIMS, FIRST_ATTACK))
    endurance = health // _DAMAGE + 1  # an agent dies below 0
    blows = grid.blows(key, positions, present, teams, jnp.asarray(aims), endurance, size)
    healed = jnp.minimum(health - _DAMAGE * blows.taken + _HEALING, FULL_HEALTH)
    return blows, jnp.where(present & ~blows.died, healed, 0)


def half_turned(actions: Array, turned: Array) -> Array:
    """The `actions` [N] of those `turned` [N], the other way round. Reading order is reversed."""
    ends = jnp.where(actions < FIRST_ATTACK, FIRST_ATTACK - 1, 2 * FIRST_ATTACK + len(REACH) - 1)
    return jnp.where(turned, ends - actions, actions)


def arena(size: tuple[int, int]) -> Array:
    """bool [H, W]: walls round the edge."""
    rows, cols = jnp.indices(size, sparse=True)
    return (rows == 0) | (rows == size[0] - 1) | (cols == 0) | (cols == size[1] - 1)


def _most(size: tuple[int, int]) -> tuple[int, int]:
    """How many rows and columns of a formation fit in the arena."""
    return (size[0] - 2) // 2, max((size[1] // 2 + _RED_FRONT + 1) // 2, 0)


def room(size: tuple[int, int]) -> int:
    """How many agents the two formations can have."""
    return 2 * math.prod(_most(size))


def usual_count(size: tuple[int, int]) -> int:
    """MAgent2's number of agents: 4% of the cells for each team, less columns that do not fit."""
    return 2 * (size[0] // 5) * min(size[1] // 5, _most(size)[1])


def formation(size: tuple[int, int], slots: int, count: ArrayLike) -> Array:
    """int32 [slots, 2]: the starts of the first `count` agents, red and then blue.

    Each team fills every second cell of a block, column by column from the left.
    """
    each, (most_rows, most_cols) = (slots + 1) // 2, _most(size)
    depth = math.isqrt(each) if slots != usual_count(size) else each // (size[0] // 5)
    height = min(-(-each // min(depth, most_cols)), most_rows)
    agents, reds = jnp.arange(slots, dtype=jnp.int32), (jnp.asarray(count) + 1) // 2
    # Red's places are counted back from its front, so that both teams' gaps are at the rear.
    places = agents - reds
    fronts = jnp.where(places < 0, _RED_FRONT + 2, _BLUE_FRONT)
    rows = (size[0] - 2 * height) // 2 + 2 * (places % height)
    cols = size[1] // 2 + fronts + 2 * (places // height)
    return jnp.where((agents < count)[:, None], jnp.stack([rows, cols], axis=-1), 1)
