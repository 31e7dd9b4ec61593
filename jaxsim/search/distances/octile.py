"""Distances with diagonal moves, in integers: a straight move costs Q, and a diagonal one P.

P / Q is a convergent of the square root of 2, so paths of fewer than Q moves rank exactly as their
true lengths do, and a cost tells how many moves of each kind made it.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from jaxsim.grid.actions import (
    DOWN,
    DOWN_LEFT,
    DOWN_RIGHT,
    LEFT,
    MOVES,
    RIGHT,
    UP,
    UP_LEFT,
    UP_RIGHT,
    direction_of,
)
from jaxsim.search.distances.graph import Graph, bucket
from jaxsim.xla.indexing import IN_BOUNDS, take
from jaxsim.xla.loops import Pace, settle
from jaxsim.xla.platforms import by_platform

_P, _Q = 47321, 33461
MOVE_COSTS = np.array([_Q] * 4 + [_P] * 4)  # by action - 1
MAX_LENGTH = _Q - 1
FAR = _Q * _Q  # the cost of a node that is out of reach, or farther than MAX_LENGTH
_BLOCK = 32
_MOST_JUMPS = 15  # FAR and the cost of the longest still fit in 31 bits


def lengths(costs: NDArray[Any]) -> NDArray[np.float64]:
    """The true lengths. Modulo Q only the diagonal moves cost anything, which gives their count."""
    diagonals = costs.astype(np.int64) * pow(_P, -1, _Q) % _Q
    return np.asarray((costs - diagonals * _P) // _Q + diagonals * np.sqrt(2))


def eight_neighbours(graph: Graph) -> NDArray[np.int32]:
    """[V, 8], by action - 1; the node itself where the move is shut or would cut a corner."""
    straight, nodes = graph.neighbours, np.arange(len(graph.neighbours), dtype=np.int32)
    columns = list(straight.T)
    for down, right in MOVES[UP_LEFT:]:
        vertical = direction_of(DOWN if down > 0 else UP)
        sideways = direction_of(RIGHT if right > 0 else LEFT)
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
        (graph.node_at, [UP, UP_LEFT, UP_RIGHT]),
        (graph.node_at.T, [LEFT, UP_LEFT, DOWN_LEFT]),
        (graph.node_at[::-1], [DOWN, DOWN_LEFT, DOWN_RIGHT]),
        (graph.node_at.T[::-1], [RIGHT, UP_RIGHT, DOWN_RIGHT]),
    ):
        for line in lines:
            nodes = line[line != spare]
            nodes = np.append(nodes, np.full(-len(nodes) % _BLOCK, spare)).reshape(-1, _BLOCK)
            before = (neighbours[nodes, direction_of(action)] for action in behind)
            blocks.append(np.stack([nodes, *before], axis=1))
    count = sum(map(len, blocks))
    blocks.append(np.full((bucket(count) - count, 4, _BLOCK), spare))
    return np.concatenate(blocks, dtype=np.int32)


@jax.jit(static_argnums=3)
def costs_from(sweeps: Array, neighbours: Array, goals: Array, longest_line: int) -> Array:
    """int32 [V, G]: the costs to the nodes `goals` [G], over `neighbours` [V, 8]."""
    start = jnp.where(jnp.arange(len(neighbours))[:, None] == goals, jnp.int32(0), FAR)
    num_jumps = min(max(longest_line - 1, 1).bit_length(), _MOST_JUMPS)

    def one_round(costs: Array) -> tuple[Array, Array]:
        lowered = by_platform(
            costs,
            sweeps,
            neighbours,
            cpu=lambda costs, sweeps, _: _sweep(costs, sweeps),
            accelerator=lambda costs, _, neighbours: _jump(costs, neighbours, num_jumps),
        )
        return lowered, (costs - lowered).max() > 0

    return settle(one_round, start, Pace(per_test=2))


def _sweep(costs: Array, sweeps: Array) -> Array:
    """A CPU does the least work if each line can use the one before it."""

    def relax(costs: Array, block: Array) -> tuple[Array, None]:
        own, straight, left, right = (costs.at[nodes].get(**IN_BOUNDS) for nodes in block)
        best = jnp.minimum(own, jnp.minimum(straight + _Q, jnp.minimum(left, right) + _P))
        return costs.at[block[0]].set(best, **IN_BOUNDS), None

    return lax.scan(relax, costs, sweeps)[0]


class _Reach(NamedTuple):
    costs: Array  # int32 [V, G]
    ahead: Array  # int32 [8, V]: where the next jump in each direction ends


def _jump(costs: Array, neighbours: Array, num_jumps: int) -> Array:
    """All nodes at once look 1, 2, 4, ... moves ahead in each direction, which covers any line.

    A jump that a wall cuts short is charged in full. That is too much, so it does no harm.
    """

    def jump(reach: _Reach, move_costs: Array) -> tuple[_Reach, None]:
        jumps = zip(reach.ahead, move_costs, strict=True)
        offers = [reach.costs.at[nodes].get(**IN_BOUNDS) + cost for nodes, cost in jumps]
        twice_as_far = jax.vmap(take)(reach.ahead, reach.ahead)
        return _Reach(functools.reduce(jnp.minimum, offers, reach.costs), twice_as_far), None

    doubled = (MOVE_COSTS << np.arange(num_jumps)[:, None]).astype(np.int32)
    return lax.scan(jump, _Reach(costs, neighbours.T), doubled)[0].costs
