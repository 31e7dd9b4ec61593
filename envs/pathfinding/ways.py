"""Pathfinding's observation "ways": what an agent can work out from its view and its distances.

Views are [2r+1, 2r+1, N] here, so that every operation runs along the agents.
"""

import functools

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsim import grid

TRAIL_LENGTH = 4
_LEEWAY = 4  # the detours that are told apart

HIGHEST = (1, 1, 1, 1, 1, _LEEWAY, 1, TRAIL_LENGTH)  # of all channels, from the walls on


def route_windows(
    directions: grid.Directions, positions: Array, walls: Array, size: tuple[int, int]
) -> list[Array]:
    """The shortest ways, the leeway and the dead ends, from the windows of `walls` [N, S, S]."""
    side = walls.shape[1]
    free = walls.transpose(1, 2, 0) == 0
    steps = np.indices((side, side)).transpose(1, 2, 0)[:, :, None] - side // 2
    cells = jnp.clip(positions + steps, 0, np.array(size) - 1)
    leeway = _leeway(directions.closer(cells).astype(jnp.int8), free)
    views = leeway == _LEEWAY, leeway, _dead_ends(free)
    return [view.astype(jnp.uint8).transpose(2, 0, 1) for view in views]


def trail_window(trail: Array, positions: Array, radius: int) -> Array:
    """uint8 [N, S, S], from the agents' cells before their last steps, [TRAIL_LENGTH, N, 2]."""
    side, steps = 2 * radius + 1, trail - positions
    is_seen = (abs(steps) <= radius).all(axis=2)
    places = jnp.where(is_seen, (steps[..., 0] + radius) * side + steps[..., 1] + radius, -1)
    marks = (
        (place[:, None] == jnp.arange(side**2)) * jnp.uint8(TRAIL_LENGTH - age)
        for age, place in enumerate(places)
    )
    latest: Array = functools.reduce(jnp.maximum, marks)
    return latest.reshape(-1, side, side)


def _leeway(closer: Array, free: Array) -> Array:
    """`_LEEWAY`, less the fewest steps away from the goal that it takes to walk to each cell."""
    side = len(free)

    def spread(_: Array, leeway: Array) -> Array:
        arriving = (
            _moved(leeway - 1 + (closer >> way & 1), move, 0)
            for way, move in enumerate(grid.MOVES[1:5])
        )
        return functools.reduce(jnp.maximum, arriving, leeway) * free

    start = jnp.zeros(free.shape, jnp.int8).at[side // 2, side // 2].set(_LEEWAY)
    leeway: Array = lax.fori_loop(0, side + 1, spread, start)
    return leeway


def _dead_ends(free: Array) -> Array:
    """The free cells that are left with one way out, as such cells are filled in one by one."""

    def fill(_: Array, through: Array) -> Array:
        # What lies outside the view may lead on.
        return through * (sum(_moved(through, move, 1) for move in grid.MOVES[1:5]) > 1)

    through: Array = lax.fori_loop(0, len(free) + 1, fill, free.astype(jnp.int8))
    return free & (through == 0)


def _moved(view: Array, move: np.ndarray, outside: int) -> Array:
    edges = [(int(step), -int(step), 0) for step in (*move, 0)]
    return lax.pad(view, jnp.asarray(outside, view.dtype), edges)
