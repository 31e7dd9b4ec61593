"""Breadth-first search from hundreds of goals at once, each in one bit of every node's words.

The graph is bipartite. Goals in its odd half start one step late, so every step reaches nodes of
one half only, and a round is a step to each half.

For each goal, a node counts the rounds until it is reached. The count is spread over planes, one
for each digit, and is in Gray code, so that a round changes one plane and not all of them.
"""

import itertools
import operator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxsim.bits.bitsets import WORD_BITS, bit_of, lowest_bit, word_of
from jaxsim.grid.actions import NUM_DIRECTIONS
from jaxsim.runtime.memory import require_memory
from jaxsim.xla.fences import stage
from jaxsim.xla.indexing import IN_BOUNDS
from jaxsim.xla.loops import Pace, settle

UNREACHABLE = -1
_EVEN, _ODD = 0, 1


class Wavefront(NamedTuple):
    reached: Array  # uint32 [V, G / 32]: the set of the goals that reach each node
    rounds: Array  # uint32 [P, V, G / 32]: the round that reached each node, in Gray code
    late: Array  # int32 [G]: 1 for a goal in the odd half


class _Half(NamedTuple):
    reached: Array  # uint32 [V / 2, G / 32]
    first: Array  # the same shape: digit 0 of the counts
    second: Array  # digit 1
    higher: Array  # [P - 2, V / 2, G / 32]: the other digits


class Search(NamedTuple):
    number: Array  # int32 []: how many times four rounds have passed
    even: _Half
    odd: _Half


def goals_per_chunk(num_nodes: int) -> int:
    """What a CPU searches at once: a power of two, in 300 MiB on up to 4 million nodes."""
    return min(max(2**27 >> (num_nodes - 1).bit_length(), WORD_BITS), 256)


def bytes_per_goal(num_nodes: int) -> int:
    """The working memory of a search: four copies of each plane, at one bit for each node."""
    return _num_planes(num_nodes) * num_nodes // 2


def _num_planes(num_nodes: int) -> int:
    return (num_nodes // 2 + 8).bit_length()


@jax.jit
def search(neighbours: Array, goals: Array) -> Wavefront:
    """From the nodes `goals` [G], over `neighbours` [V, 4]."""
    return _result(_spread(neighbours, _begin(neighbours, goals)), goals)


def _begin(neighbours: Array, goals: Array) -> Search:
    half, words = len(neighbours) // 2, -(-len(goals) // WORD_BITS)
    num_planes = _num_planes(len(neighbours))
    require_memory(f"a search of {2 * half:,} cells", 16 * num_planes * half * words)
    seeds = _seeds(goals, half, words)
    blank = jnp.zeros((num_planes - 2, half, words), jnp.uint32)
    starts = seeds[:half], _step(_ways(neighbours, _ODD), seeds[half:], seeds[:half])
    return Search(jnp.int32(0), *(_Half(at, blank[0], blank[0], blank) for at in starts))


def _spread(neighbours: Array, search: Search) -> Search:
    ways = _ways(neighbours, _EVEN), _ways(neighbours, _ODD)

    def four_rounds(before: Search) -> tuple[Search, Array]:
        evens, odds, number = [before.even.reached], [before.odd.reached], before.number + 1
        for _ in range(4):
            evens.append(_step(ways[_EVEN], evens[-1], odds[-1]))
            odds.append(_step(ways[_ODD], odds[-1], evens[-1]))
        even, odd = _count_four(before.even, evens, number), _count_four(before.odd, odds, number)
        return Search(number, even, odd), (odds[-1] ^ odds[-2]).max() > 0

    # Further rounds change the counts only of nodes that are out of reach, which nothing reads.
    return settle(four_rounds, search, Pace(per_test=4))


def _result(search: Search, goals: Array) -> Wavefront:
    halves = search.even, search.odd
    gray = jnp.concatenate([jnp.stack([h.first, h.second, *h.higher]) for h in halves], axis=1)
    late = goals // len(search.even.reached)
    return Wavefront(jnp.concatenate([h.reached for h in halves]), gray, late)


def _step(ways: list[Array], own: Array, other: Array) -> Array:
    for way in ways:
        own |= other.at[way].get(**IN_BOUNDS)
    return stage(own)


def _ways(neighbours: Array, side: int) -> list[Array]:
    return list(_across(neighbours)[:, side])


def _across(neighbours: Array) -> Array:
    """int32 [4, 2, V / 2]: by direction and half, each node's neighbour within the other half.

    A way that is shut leads to that half's spare node, which is never reached.
    """
    half = len(neighbours) // 2
    shut = neighbours == jnp.arange(2 * half)[:, None]
    return jnp.where(shut, half - 1, neighbours % half).T.reshape(NUM_DIRECTIONS, 2, half)


def _seeds(goals: Array, half: int, words: int) -> Array:
    """uint32 [V, G / 32]: the set of the goals that lie on each node. A spare node gets none."""
    index = jnp.arange(len(goals), dtype=jnp.uint32)
    bits = jnp.where(goals % half < half - 1, jnp.uint32(1) << bit_of(index), 0)
    return jnp.zeros((2 * half, words), jnp.uint32).at[goals, word_of(index)].add(bits)


def _count_four(half: _Half, waves: list[Array], number: Array) -> _Half:
    """Count four more rounds, for the `number`th time. `waves` is `reached` before and after each.

    A round flips one digit wherever the node was not reached before it. In Gray code, four rounds
    flip digit 0, digit 1, digit 0 again, and a higher digit that depends on `number`.
    """
    before_first, before_second, before_third, before_fourth, reached = waves
    plane = lowest_bit(number)
    flipped = half.higher[plane] ^ ~before_fourth
    higher = lax.dynamic_update_index_in_dim(half.higher, flipped, plane, 0)
    first = half.first ^ before_first ^ before_third  # the two negations cancel
    return _Half(reached, first, half.second ^ ~before_second, higher)


def distances(front: Wavefront, nodes: Any, goals: Any) -> Any:
    """The distance of each of `nodes` from the goal whose index is at the same place in `goals`.

    Given NumPy arrays, it stays on the host.
    """
    planes = front.reached, *front.rounds
    digits = arrival_digits([plane[nodes, word_of(goals)] for plane in planes])
    shift = bit_of(goals).astype(jnp.uint32)
    arrival = sum(((word >> shift) & 1) << place for place, word in enumerate(digits))
    return distance_of(arrival, nodes // (len(front.reached) // 2) - front.late[goals])


def arrival_digits(words: list[Any]) -> list[Any]:
    """From words of `reached` and of each plane of `rounds`, the binary digits of arrivals.

    An arrival has `reached` in bit 0, and the round above it. The lowest digit comes first.
    """
    reached, *gray = words
    # A binary digit is the exclusive or of the Gray digits from the highest down to its own.
    binary = list(itertools.accumulate(reversed(gray), operator.xor))
    return [reached, *reversed(binary)]


def distance_of(arrival: Any, offset: Any) -> Any:
    """int32: twice the round plus `offset`, which is the node's half less the goal's.

    It is `UNREACHABLE` if the node was not reached. A product selects in NumPy and JAX alike.
    """
    arrival = arrival.astype(jnp.int32)
    reached = arrival & 1
    return reached * (arrival + offset) + UNREACHABLE
