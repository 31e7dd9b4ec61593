"""The lanes and pockets of a floor, found with a hand on the wall.

Whoever follows a wall comes back to the start, and has then made a move in both directions only if
no other way joins its two cells. Such a move is a *bridge*, and a lane is a run of bridges.

All walks are followed at once, by pointer jumping. Edge `4 * v + d` leaves cell v in direction d.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsim.grid.actions import DOWN, LEFT, NUM_DIRECTIONS, RIGHT, UP, direction_of, opposite
from jaxsim.search.distances.graph import cell_neighbours
from jaxsim.xla.indexing import scatter

BEYOND = 2**30  # the depth of a cell that is in no lane

# The direction to each side of each direction
_TO_THE_RIGHT = np.array([RIGHT, LEFT, UP, DOWN], np.int32) - UP
_TO_THE_LEFT = np.array([LEFT, RIGHT, DOWN, UP], np.int32) - UP


class Pockets(NamedTuple):
    """Tables [V] over the flat cells. A lane and its pocket are named by the lane's first cell.

    The middle of each region counts as a pocket with no lane, and is named by one of its cells.
    """

    # Of each cell
    region: Array  # int32: the name of its region's middle
    pocket: Array  # int32: the smallest pocket that it is in
    branch: Array  # int32: the smallest of those whose mouth is in a hall, or else `region`
    outermost: Array  # int32: the largest, or else V
    depth: Array  # int32: how far into its lane it is, or `BEYOND`
    hall_ways: Array  # int32: the set of the directions that stay in its hall, if it is in one
    number: Array  # uint32: the cells of each pocket have a range of numbers, which may wrap round

    # Of each pocket
    first: Array  # uint32: the range's first number
    span: Array  # uint32: its length, or 0 for a region's middle
    mouth: Array  # int32
    end: Array  # int32: the first cell behind its lane, if there is one

    # Of each branch, less the branches in it
    size: Array  # int32: cells
    bays: Array  # int32: places in which to let others pass: dead ends, and every other hall cell

    @classmethod
    def find(cls, walls: Array) -> "Pockets":
        """Those among `walls` [H, W]."""
        neighbours, cells = cell_neighbours(walls), jnp.arange(walls.size, dtype=jnp.int32)
        is_open = neighbours != cells[:, None]
        is_bridge, in_tree = _bridges_and_tree(neighbours, is_open)
        ways = (is_open & ~is_bridge) << jnp.arange(NUM_DIRECTIONS, dtype=jnp.int32)
        hall_ways, exits = ways.sum(axis=1, dtype=jnp.int32), is_open.sum(axis=1)
        in_hall = hall_ways > 0
        in_lane = ~in_hall & (exits <= 2)
        outward, number, first, last = _tour(neighbours, in_tree, ~in_lane)

        def along(edges: Array) -> Array:
            return jnp.where(outward, edges, 0).sum(axis=1, dtype=jnp.int32)

        parent = cells + along(neighbours - cells[:, None])
        is_behind_bridge = along(is_bridge) > 0
        in_lane &= is_behind_bridge
        begins = is_behind_bridge & ~in_lane[parent]
        steps = (is_behind_bridge & ~begins).astype(jnp.int32)
        pocket, depth = _follow(jnp.where(begins, cells, parent), steps, jnp.add)
        branch = _last(jnp.where(begins & in_hall[parent], cells, parent))
        region = _last(parent)
        outermost = _last(jnp.where(begins & (pocket[parent] == region), cells, parent))

        def total(how: str, names: Array, values: Array) -> Array:
            return scatter(jnp.zeros_like(cells), how, names, values)

        return cls(
            region=region,
            pocket=pocket,
            branch=branch,
            outermost=jnp.where(outermost == region, walls.size, outermost),
            depth=jnp.where(in_lane, depth, BEYOND),
            hall_ways=hall_ways,
            number=number.astype(jnp.uint32),
            first=along(first).astype(jnp.uint32),
            span=along(last - first).astype(jnp.uint32),
            mouth=parent,
            end=total("max", pocket, jnp.where(is_behind_bridge & ~in_lane, cells, 0)),
            size=total("add", branch, jnp.ones_like(cells)),
            bays=total("add", branch, in_hall + 2 * (exits == 1)) // 2,
        )

    def has_lane(self, pockets: Array) -> Array:
        """bool [N], which is false for the middle of a region."""
        return self.span[pockets] > 0

    def hold(self, pockets: Array, cells: Array) -> Array:
        """bool [N]: whether `pockets` [N] that have lanes hold the `cells` [N] of their regions."""
        return self.number[cells] - self.first[pockets] < self.span[pockets]


def _bridges_and_tree(neighbours: Array, is_open: Array) -> tuple[Array, Array]:
    """bool [V, 4] each: the bridges, and the edges of a tree that spans each region.

    A walk round an island of walls, or within four free cells, is clockwise. So its lowest edge
    goes right. Without those edges, one walk is left in each region, and it encloses nothing.
    """
    edges, back = _edges_and_back(neighbours)
    _, walks = _follow(_onward(neighbours, is_open), edges.ravel(), jnp.minimum)
    walks = walks.reshape(edges.shape)
    is_bridge = is_open & (walks == walks.ravel()[back])
    is_cut = (walks == edges) & (edges % NUM_DIRECTIONS == direction_of(RIGHT)) & ~is_bridge
    return is_bridge, is_open & ~is_cut & ~is_cut.ravel()[back]


def _tour(neighbours: Array, in_tree: Array, counts: Array) -> tuple[Array, Array, Array, Array]:
    """The walk round each tree, whose root is to be in the middle of the cells that `counts` [V].

    It gives the edge from each cell toward the root, bool [V, 4], and the cells' numbers, [V]. The
    others are [V, 4]: the numbers on an edge's own side run from the one to just before the other.
    """
    edges, back = _edges_and_back(neighbours)
    onward = _onward(neighbours, in_tree)
    # A tie leaves the root where the walk starts, so that must not be in a lane.
    _, starts = _follow(onward, (edges + edges.size * ~counts[:, None]).ravel(), jnp.minimum)
    starts %= edges.size
    ends, weights = onward == starts, counts[neighbours].ravel()
    steps = jnp.where(ends, 0, jnp.stack([jnp.ones_like(onward), weights]))
    _, to_come = _follow(jnp.where(ends, edges.ravel(), onward), steps, jnp.add)

    numbers, weight = to_come.reshape(2, *edges.shape)
    numbers_back, weight_back = to_come[:, back]
    is_heavy = 2 * jnp.abs(weight - weight_back) > to_come[1, starts].reshape(edges.shape) + 1
    outward = in_tree & ((numbers < numbers_back) != is_heavy)
    return outward, jnp.where(in_tree, numbers, 0).max(axis=1), numbers, numbers_back


def _edges_and_back(neighbours: Array) -> tuple[Array, Array]:
    """int32 [V, 4] each: all edges, and those that undo them."""
    edges = jnp.arange(neighbours.size, dtype=jnp.int32).reshape(neighbours.shape)
    return edges, NUM_DIRECTIONS * neighbours + opposite(edges % NUM_DIRECTIONS)


def _onward(neighbours: Array, is_open: Array) -> Array:
    """int32 [4V]: the edge after each that `is_open` [V, 4], with the right hand on the wall."""
    edges, _ = _edges_and_back(neighbours)
    ahead = jnp.arange(NUM_DIRECTIONS, dtype=jnp.int32)
    onward = NUM_DIRECTIONS * neighbours + opposite(ahead)
    for directions in (_TO_THE_LEFT, ahead, _TO_THE_RIGHT):
        edge = NUM_DIRECTIONS * neighbours + directions
        onward = jnp.where(is_open.ravel()[edge], edge, onward)
    return jnp.where(is_open, onward, edges).ravel()


def _follow(
    following: Array, values: Array, merge: Callable[[Array, Array], Array]
) -> tuple[Array, Array]:
    """Where `following` [M] ends from each index, and the `values` [..., M] on the way, merged."""

    def jump(_: Array, walks: tuple[Array, Array]) -> tuple[Array, Array]:
        last, merged = walks
        return last[last], merge(merged, merged[..., last])

    last, merged = lax.fori_loop(0, len(following).bit_length(), jump, (following, values))
    return last, merged


def _last(following: Array) -> Array:
    return _follow(following, jnp.zeros((0, len(following)), jnp.int32), jnp.add)[0]
