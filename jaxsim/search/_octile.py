"""Distances with diagonal moves, in integers: a straight move costs Q, and a diagonal one P.

P / Q is a convergent of the square root of 2, so paths of fewer than Q moves rank exactly as their
true lengths do, and a cost tells how many moves of each kind made it.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from jaxsim.grid import MOVES
from jaxsim.grid._indexing import IN_BOUNDS
from jaxsim.grid._stored import stored
from jaxsim.search._graph import Graph, bucket

_P, _Q = 47321, 33461
MOVE_COSTS = np.array([_Q] * 4 + [_P] * 4)  # by action - 1
MAX_LENGTH = _Q - 1
FAR = _Q * _Q  # the cost of a node that is out of reach, or farther than MAX_LENGTH
_BLOCK = 32


def lengths(costs: NDArray[Any]) -> NDArray[np.float64]:
    diagonals = costs.astype(np.int64) * pow(_P, -1, _Q) % _Q
    return np.asarray((costs - diagonals * _P) // _Q + diagonals * np.sqrt(2))


def eight_neighbours(graph: Graph) -> NDArray[np.int32]:
    """[V, 8], by action - 1; the node itself where the move is shut or would cut a corner."""
    straight, nodes = graph.neighbours, np.arange(len(graph.neighbours), dtype=np.int32)
    columns = list(straight.T)
    for down, right in MOVES[5:]:
        vertical, sideways = int(down > 0), 2 + int(right > 0)
        beside, corner = straight[:, vertical], straight[straight[:, vertical], sideways]
        is_open = (beside != nodes) & (straight[:, sideways] != nodes) & (corner != beside)
        columns.append(np.where(is_open, corner, nodes))
    return np.stack(columns, axis=1)


def plan_sweeps(graph: Graph, neighbours: NDArray[np.int32]) -> NDArray[np.int32]:
    """[S, 4, block]: blocks of nodes, each node with its three neighbours in the line before.

    In order they sweep the map down, right, up and left, and skip its walls.
    """
    spare, blocks = len(neighbours) - 1, []
    for lines, behind in (
        (graph.node_at, [0, 4, 5]),
        (graph.node_at.T, [2, 4, 6]),
        (graph.node_at[::-1], [1, 6, 7]),
        (graph.node_at.T[::-1], [3, 5, 7]),
    ):
        for line in lines:
            nodes = line[line != spare]
            nodes = np.append(nodes, np.full(-len(nodes) % _BLOCK, spare)).reshape(-1, _BLOCK)
            blocks.append(np.stack([nodes, *(neighbours[nodes, way] for way in behind)], axis=1))
    count = sum(map(len, blocks))
    blocks.append(np.full((bucket(count) - count, 4, _BLOCK), spare))
    return np.concatenate(blocks, dtype=np.int32)


@jax.jit(static_argnums=2)
def costs_from(sweeps: Array, goals: Array, num_nodes: int) -> Array:
    """int32 [V, G]: sweep until nothing changes, with the nodes `goals` [G] side by side."""

    def relax(costs: Array, block: Array) -> tuple[Array, None]:
        own, straight, left, right = (costs.at[nodes].get(**IN_BOUNDS) for nodes in block)
        best = jnp.minimum(own, jnp.minimum(straight + _Q, jnp.minimum(left, right) + _P))
        return costs.at[block[0]].set(stored(best), **IN_BOUNDS), None

    def sweep(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        costs, _ = lax.scan(relax, carry[0], sweeps)
        return costs, (carry[0] - costs).max() > 0

    start = jnp.where(jnp.arange(num_nodes)[:, None] == goals, jnp.int32(0), FAR)
    return lax.while_loop(lambda carry: carry[1], sweep, (start, jnp.bool_(True)))[0]
