"""Costs on moves, which guide agents onto roads that suit a crowd.

Users give costs as [H, W, 5]. Searches take tolls: int32 [5, H, W] by action, with `FAR` wherever a
move is forbidden or shut. A quarter turn costs as much as a wait.
"""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxsim.grid.actions import DOWN, MOVES, NUM_ACTIONS, RIGHT
from jaxsim.inputs.values import OptionError, as_array, is_traced

MAX_COST = 10_000
FAR = 2**29  # the sum of three still fits an int32

_WITH_LANE, _AGAINST_LANE = 1, 3
_ROAD_NEIGHBOURS = 2  # how many lines on each side a line is compared with


def as_costs(value: Any) -> Any:
    """int32 [..., H, W, 5]. Values that are traced cannot be checked, and are clipped later."""
    costs = as_array("costs", value)
    if costs.ndim < 3 or costs.shape[-1] != NUM_ACTIONS:
        raise OptionError(f"costs must have shape [H, W, 5], got {costs.shape}", "costs")
    if is_traced(costs):
        if not jnp.issubdtype(costs.dtype, jnp.integer):
            raise OptionError(f"costs must be integers, got {costs.dtype}: round them", "costs")
    elif len(wrong := np.argwhere(~np.isin(costs, np.arange(MAX_COST + 1)))):
        where = tuple(wrong[0].tolist())
        cause = f"costs must be integers from 0 to {MAX_COST:,}, got {costs[where]} at {where}"
        raise OptionError(cause, "costs")
    return costs.astype(np.int32)


def tolls_of(costs: Array, walls: Array) -> Array:
    """The tolls of `costs` [H, W, 5] among `walls` [H, W]."""
    if costs.shape[:-1] != walls.shape:
        message = f"costs has shape {costs.shape}, but the map needs {(*walls.shape, NUM_ACTIONS)}"
        raise OptionError(message, "costs")
    costs = jnp.minimum(jnp.moveaxis(costs, -1, 0), MAX_COST)
    costs = jnp.concatenate([jnp.maximum(costs[:1], 1), costs[1:]])  # a wait cannot be forbidden
    return jnp.where(open_moves(walls) & (costs > 0), costs, FAR).astype(jnp.int32)


def open_moves(walls: Array) -> Array:
    """bool [5, H, W]: the actions that begin and end on a free cell."""
    return jnp.stack([~walls & ~ahead(walls, action, True) for action in range(NUM_ACTIONS)])


def ahead(plane: Array, action: int, outside: Any) -> Array:
    """[H, W]: for each cell, the value of `plane` at the cell that `action` leads to."""
    (down, right), (height, width) = MOVES[action].tolist(), plane.shape
    return jnp.pad(plane, 1, constant_values=outside)[1 + down :, 1 + right :][:height, :width]


def against_lanes(walls: Array) -> Array:
    """bool [H, W, 5]: the moves that go against roads which run in alternate directions."""
    is_open = open_moves(walls)
    rightward = _alternate(is_open[RIGHT].sum(axis=1))[:, None]
    downward = _alternate(is_open[DOWN].sum(axis=0))[None, :]
    by_action = jnp.bool_(False), downward, ~downward, rightward, ~rightward
    return jnp.stack(jnp.broadcast_arrays(*by_action), axis=-1)


def lanes(walls: Array) -> Array:
    """int32 [H, W, 5]: costs that make each road one-way, unless a detour is long."""
    return jnp.where(against_lanes(walls), _AGAINST_LANE, _WITH_LANE).astype(jnp.int32)


def _alternate(lengths: Array) -> Array:
    """bool [L]: the direction of each line, from the number of steps along it, `lengths` [L].

    Only lines that are long for their surroundings count as roads. Plain parity would give all
    aisles one direction in a warehouse whose shelves repeat with an even period.
    """
    padded = jnp.pad(lengths, _ROAD_NEIGHBOURS)
    around = [padded[first:][: len(lengths)] for first in range(2 * _ROAD_NEIGHBOURS + 1)]
    return jnp.cumsum(2 * lengths > jnp.stack(around).max(axis=0)) % 2 == 1
