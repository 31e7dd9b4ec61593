"""The tables that a state derives from its walls, and how a step carries them along."""

from typing import Any, TypeVar, cast

import jax
import jax.numpy as jnp
from jax import Array

from jaxsim import grid
from jaxsim.scenarios.scenario import as_walls
from jaxsim.state import State
from jaxsim.task_base.observations import Observations
from jaxsim.xla.fences import stored

_StateT = TypeVar("_StateT", bound=State)


def tables_of(env: Observations[Any, Any], walls: Array, size: Array) -> dict[str, Any]:
    """The fields of `State` that derive from `walls` [H, W], whose unpadded `size` is [2]."""
    return {
        "wall_table": grid.WindowTable.create(walls, env.window_view.reach, outside=True),
        "terrain": grid.Terrain.create(walls, env.moves, size),
    }


def as_changed_walls(value: Any, state: State) -> Array:
    """bool [H, W]: new walls for `state`. The padding of a smaller map stays wall."""
    walls = jnp.asarray(as_walls(value))
    if walls.shape != state.walls.shape:
        raise ValueError(f"walls has shape {walls.shape} but the state's have {state.walls.shape}")
    rows, cols = jnp.indices(walls.shape, sparse=True)
    return walls | (rows >= state.terrain.size[0]) | (cols >= state.terrain.size[1])


def is_directions(node: Any) -> bool:
    return isinstance(node, grid.Directions)


def frozen_if(done: Array, before: _StateT, after: _StateT) -> _StateT:
    """Leaves that the move left alone, such as the map, are not even copied.

    Nor are directions, where one pass would take longer than hundreds of steps.
    """

    def pick(old: Any, new: Any) -> Any:
        if old is new or is_directions(new):
            return new
        if jnp.ndim(new) < 2 or jnp.shape(old) != jnp.shape(new):
            return jnp.where(done, old, new)
        # Flat, a plane with short rows is still one long loop.
        flat = jnp.where(done, jnp.ravel(old), jnp.ravel(new))
        return stored(flat).reshape(jnp.shape(new))

    return cast("_StateT", jax.tree.map(pick, before, after, is_leaf=is_directions))
