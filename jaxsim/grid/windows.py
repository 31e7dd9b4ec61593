"""Upright square windows, one channel at a time, for a task that computes on its channels."""

import math

import jax.numpy as jnp
from jax import Array
from jax.typing import DTypeLike

from jaxsim.grid.layers import Layer
from jaxsim.grid.views import View


def plane_windows(plane: Array, positions: Array, present: Array, radius: int) -> Array:
    """A `plane` [H, W] around the `positions` of those `present`, as `Layer` shows it.

    The channel is [N, 2r+1, 2r+1] for a `radius` r, in the plane's own dtype.
    """
    return View(radius).channels([Layer(plane)], positions, present, dtype=plane.dtype)[0]


def agent_windows(
    positions: Array,
    present: Array,
    size: tuple[int, int],
    radius: int,
    distinct: bool = False,
    *,
    among: Array | None = None,
) -> Array:
    """The agents `present` at `positions` on a map of a `size`, as `Layer.of_agents` shows them.

    The channel is uint8 [N, 2r+1, 2r+1] for a `radius` r. `distinct` is as there, and `among` [N]
    shows only some agents, such as one team. The others still see.
    """
    shown = present if among is None else present & among
    layer = Layer.of_agents(positions, shown, size, distinct=distinct)
    return View(radius).channels([layer], positions, present)[0]


def goal_windows(positions: Array, goals: Array, present: Array, radius: int) -> Array:
    """The `goals` of the agents `present` at `positions`, as `Layer.of_goals` shows them.

    The channel is uint8 [N, 2r+1, 2r+1] for a `radius` r.
    """
    return View(radius).channels([Layer.of_goals(goals)], positions, present)[0]


def neighbour_windows(marks: Array, present: Array, radius: int) -> Array:
    """`Layer.beside` of the `marks` of those `present`, as uint8 [N, 2r+1, 2r+1] for `radius` r."""
    return _anywhere(Layer.beside(marks), present, radius)


def filled_windows(flags: Array, radius: int) -> Array:
    """`Layer.filled` of `flags` [N], as uint8 [N, 2r+1, 2r+1] for a `radius` r."""
    return _anywhere(Layer.filled(flags), jnp.ones(len(flags), bool), radius)


def _anywhere(layer: Layer, present: Array, radius: int) -> Array:
    return View(radius).channels([layer], jnp.zeros((len(present), 2), jnp.int32), present)[0]


def stack_windows(channels: list[Array], dtype: DTypeLike | None = None) -> Array:
    """Stack channels into observations, faster than `jnp.stack` does.

    Args:
        channels: C arrays [N, rows, cols].
        dtype: That of the result. On a CPU, casting here is several times faster than afterwards.

    Returns:
        [N, C, rows, cols].
    """
    num_agents, *shape = channels[0].shape
    # Flat, each window is written by one long loop.
    flat = [channel.reshape(num_agents, math.prod(shape)) for channel in channels]
    return jnp.stack(flat, axis=1, dtype=dtype).reshape(num_agents, len(channels), *shape)
