"""Corridors: runs of nodes with at most two neighbours, in which agents cannot pass each other.

Edge `4 * v + d` leaves node v in direction d, so a table [V, 4] is, when flat, one of edges.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxsim.bits.bitsets import highest_bit, without_bit
from jaxsim.grid.actions import NUM_DIRECTIONS, opposite

JUNCTION = -1


class Roads(NamedTuple):
    neighbours: Array  # int32 [V, 4]; the node itself where the way is shut
    corridor: Array  # int32 [V]: the corridor's number, or JUNCTION
    along: Array  # int32 [V]: the place in the corridor
    can_retreat: Array  # int32 [V]: bit d is set if backing away from direction d finds a junction


def survey(neighbours: Array) -> Roads:
    """The corridors of the graph `neighbours` [V, 4]."""
    nodes = jnp.arange(len(neighbours), dtype=jnp.int32)[:, None]
    directions = jnp.arange(NUM_DIRECTIONS, dtype=jnp.int32)

    def as_set(flags: Array) -> Array:
        """int32 [V]: the set of the directions in which `flags` [V, 4] is true."""
        return (flags << directions).sum(axis=1, dtype=jnp.int32)

    is_open = neighbours != nodes
    exits = as_set(is_open)
    degree = lax.population_count(exits)

    # An edge into a node with two exits goes on through the exit that does not lead back.
    onward = highest_bit(without_bit(exits[neighbours], opposite(directions)))
    goes_on = is_open & (degree[neighbours] == 2)
    following = jnp.where(goes_on, _edge(neighbours, onward), _edge(nodes, directions))
    last, length = _follow_to_the_end(following, goes_on)
    end = neighbours.ravel()[last]
    to_junction = is_open & (degree[end] > 2)

    name, along = _name_corridors(last, length, is_open, to_junction)
    ways_out = as_set(to_junction)[:, None]
    retreats = (degree > 2)[:, None] | (without_bit(ways_out, directions) != 0)
    return Roads(neighbours, jnp.where(degree > 2, JUNCTION, name), along, as_set(retreats))


def _edge(node: Array, direction: Array) -> Array:
    return NUM_DIRECTIONS * node + direction


class _Walks(NamedTuple):
    last: Array  # int32 [4V]: the edge that the walk from each edge has come to
    length: Array  # int32 [4V]: how many edges further on that is
    going: Array  # bool []


def _follow_to_the_end(following: Array, goes_on: Array) -> tuple[Array, Array]:
    """int32 [V, 4] each: the last edge of each edge's corridor, and how far on it lies.

    Each round doubles the length of every walk (pointer jumping), so long corridors take few.
    """

    def jump(walks: _Walks) -> _Walks:
        last, length = walks.last, walks.length
        more = length[last]
        # A ring has no end. Its lengths would double for ever.
        return _Walks(last[last], length + more, jnp.any((more > 0) & (length < len(following))))

    start = _Walks(following.ravel(), goes_on.ravel().astype(jnp.int32), jnp.bool_(True))
    walks = lax.while_loop(lambda walks: walks.going, jump, start)
    return walks.last.reshape(following.shape), walks.length.reshape(following.shape)


def _name_corridors(
    last: Array, length: Array, is_open: Array, to_junction: Array
) -> tuple[Array, Array]:
    """int32 [V] each: a number that a corridor's nodes share, and their places along it.

    A corridor is named by its lowest edge into a junction or, with no junction, into a dead end.
    """
    num_edges = last.size
    names = jnp.where(is_open, last + jnp.where(to_junction, 0, num_edges), 2 * num_edges)
    way = names.argmin(axis=1)[:, None]
    name, along = (jnp.take_along_axis(table, way, axis=1)[:, 0] for table in (names, length))
    return name, along
