"""Who is near whom."""

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxsim.inputs.values import as_count
from jaxsim.xla.indexing import flat_cells, scatter, take

MAX_RADIUS = 32


def offsets_within(radius: int) -> NDArray[np.int32]:
    """int32 [K, 2]: the step to the cell of each slot."""
    steps = np.indices((2 * radius + 1,) * 2, np.int32).reshape(2, -1).T - radius
    moves = abs(steps).sum(axis=1)
    return np.asarray(steps[(moves > 0) & (moves <= radius)])


def neighbours(positions: Array, present: Array, size: tuple[int, int], radius: int) -> Array:
    """List the agents near each agent, at a cost that is linear in their number.

    Args:
        positions: The agents' cells, int32 [N, 2].
        present: bool [N]. The other agents have no neighbours, and are nobody's.
        size: The map's `(height, width)`.
        radius: The number R of straight moves, from 1 to 32. Walls do not count.

    Returns:
        int32 [N, K], where K is 2R(R+1). Slot k has the agent on the k-th cell within R moves, or
        -1. The cells are in reading order, without the agent's own. For R = 1 they are up, left,
        right and down. Of agents that share a cell, the one with the highest index is listed.
    """
    radius = as_count("radius", radius, 1, MAX_RADIUS)
    # A margin around the map keeps every step on the board, and off the next row.
    height, width = (side + 2 * radius for side in size)
    cells = flat_cells(jnp.where(present[:, None], positions, 0) + radius, width)
    agents = jnp.where(present, jnp.arange(len(cells), dtype=jnp.int32), -1)
    board = scatter(jnp.full(height * width, -1, jnp.int32), "max", cells, agents)
    offsets = offsets_within(radius) @ np.array([width, 1], np.int32)
    return jnp.where(present[:, None], take(board, cells[:, None] + offsets), -1)
