"""A map's free cells as a graph, so that a search spends nothing on walls."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from jaxsim.grid.actions import NUM_DIRECTIONS, STEPS, UP
from jaxsim.search.costs.tolls import open_moves


class Graph(NamedTuple):
    """The first half of the nodes are cells of even row + col, the second half those of odd.

    Each half is padded, and its last node is always spare.
    """

    neighbours: NDArray[np.int32]  # [V, 4], by direction; the node itself where the way is shut
    node_at: NDArray[np.int32]  # [H, W]; a spare node for a wall

    def nodes(self, cells: Any) -> NDArray[np.int32]:
        return np.asarray(self.node_at[cells[..., 0], cells[..., 1]])

    def cells(self) -> NDArray[np.int32]:
        """[V, 2]: the cell of each node."""
        cells = np.zeros((len(self.neighbours), 2), np.int32)
        cells[self.node_at] = np.moveaxis(np.indices(self.node_at.shape, np.int32), 0, -1)
        return cells


def bucket(count: int, least: int = 16) -> int:
    """The next of 16, 24, 32, 48, 64, ..., so that nearby sizes share a compilation."""
    power = 1 << max(count - 1, least - 1).bit_length()
    return power * 3 // 4 if max(count, least) <= power * 3 // 4 else power


def build_graph(walls: NDArray[np.bool_]) -> Graph:
    cells = np.argwhere(~walls)
    odd = cells.sum(axis=1) & 1
    num_nodes = 2 * bucket(int(np.bincount(odd, minlength=2).max()) + 1, least=512)
    nodes = np.where(odd, num_nodes // 2 + np.cumsum(odd), np.cumsum(1 - odd)) - 1
    spare = num_nodes - 1
    bordered = np.full(np.add(walls.shape, 2), spare, np.int32)
    bordered[tuple(cells.T + 1)] = nodes
    neighbours = np.arange(num_nodes, dtype=np.int32)[:, None].repeat(NUM_DIRECTIONS, axis=1)
    for direction, step in enumerate(STEPS):
        ahead = bordered[tuple((cells + step).T + 1)]
        neighbours[nodes, direction] = np.where(ahead == spare, nodes, ahead)
    return Graph(neighbours, bordered[1:-1, 1:-1])


def cell_neighbours(walls: Array) -> Array:
    """int32 [H * W, 4]: the graph whose nodes are all the cells. This can be traced."""
    cells = jnp.arange(walls.size, dtype=jnp.int32)[:, None]
    offsets = (STEPS @ (walls.shape[1], 1)).astype(np.int32)
    is_open = open_moves(walls)[UP:].reshape(NUM_DIRECTIONS, -1).T
    return cells + jnp.where(is_open, offsets, 0)
