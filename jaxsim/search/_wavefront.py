"""Breadth-first search from hundreds of goals at once, each in one bit of every node's words.

The graph is bipartite. Goals in its odd half start one step late, so every step reaches nodes of
one half only, and a round is a step to each half.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxsim.grid._directions import four_bits, interleave
from jaxsim.grid._indexing import IN_BOUNDS
from jaxsim.grid._stored import stored

GOALS_PER_CHUNK = 512
UNREACHABLE = -1
_ROUNDS_PER_TEST = 8


class Wavefront(NamedTuple):
    reached: Array  # uint32 [V, G / 32]
    rounds: Array  # uint32 [P, V, G / 32]: the bits of the round in which each node was reached
    late: Array  # int32 [G]: 1 for a goal in the odd half
    num_rounds: Array  # int32 []


def search(neighbours: Array, goals: Array) -> Wavefront:
    """From the nodes `goals` [G], over `neighbours` [V, 4]."""
    half, words = len(neighbours) // 2, -(-len(goals) // 32)
    shut = neighbours == jnp.arange(2 * half)[:, None]
    across = jnp.where(shut, half - 1, neighbours % half).T.reshape(4, 2, half)
    index = jnp.arange(len(goals), dtype=jnp.uint32)
    bits = jnp.where(goals % half < half - 1, jnp.uint32(1) << (index & 31), 0)
    seeds = jnp.zeros((2 * half, words), jnp.uint32).at[goals, index >> 5].add(bits)
    ways = [[stored(across[direction, side]) for direction in range(4)] for side in (0, 1)]

    def step(side: int, own: Array, other: Array) -> Array:
        for way in ways[side]:
            own |= other.at[way].get(**IN_BOUNDS)
        return stored(own)

    def one_round(number: Array, carry: tuple[Array, ...]) -> tuple[Array, ...]:
        even, odd, *counters = carry
        # Each node counts the rounds until it is reached in Gray code, which flips one bit a round.
        plane = 31 - lax.clz(number & -number)
        counters = [
            lax.dynamic_update_index_in_dim(counter, counter[plane] ^ ~reached, plane, 0)
            for counter, reached in zip(counters, (even, odd), strict=True)
        ]
        even = step(0, even, odd)
        return even, step(1, odd, even), *counters

    def some_rounds(outer: tuple[Array, Array, tuple[Array, ...]]) -> tuple[Array, Array, tuple]:  # type: ignore[type-arg]
        _, done, before = outer
        after = lax.fori_loop(
            0,
            _ROUNDS_PER_TEST,
            lambda i, carry: one_round(done + 1 + i.astype(jnp.int32), carry),
            before,
        )
        return (after[0] ^ before[0]).max() > 0, done + _ROUNDS_PER_TEST, after

    blank = jnp.zeros(((half + 2 * _ROUNDS_PER_TEST).bit_length(), half, words), jnp.uint32)
    first = seeds[:half], step(1, seeds[half:], seeds[:half]), blank, blank
    _, num_rounds, (even, odd, *counters) = lax.while_loop(
        lambda outer: outer[0], some_rounds, (jnp.bool_(True), jnp.int32(0), first)
    )
    gray = jnp.concatenate(counters, axis=1)
    _, binary = lax.scan(
        lambda above, bit: (above ^ bit,) * 2, jnp.zeros_like(seeds), gray, reverse=True
    )
    return Wavefront(jnp.concatenate([even, odd]), binary, goals // half, num_rounds)


def distances(front: Wavefront, nodes: Array, goals: Array) -> Array:
    """The distance of each of `nodes` from the goal whose index is at the same place in `goals`."""
    shift = (goals & 31).astype(jnp.uint32)
    reached, *planes = (
        (plane[nodes, goals >> 5] >> shift & 1).astype(jnp.int32)
        for plane in (front.reached, *front.rounds)
    )
    steps = sum(
        (bit << place + 1 for place, bit in enumerate(planes)), nodes // (len(front.reached) // 2)
    )
    return jnp.where(reached == 1, steps - front.late[goals], UNREACHABLE)


def directions(front: Wavefront, neighbours: Array) -> Array:
    """uint32 [V, G / 8]: which moves lead closer, laid out for `four_bits`."""
    nodes = jnp.arange(len(neighbours))[:, None]
    # From an even node a closer one was reached a round earlier; from an odd one, in the same.
    odd = jnp.where(nodes < len(neighbours) // 2, 0, ~jnp.uint32(0))
    lowest = front.rounds[0]
    planes = [
        jnp.where(ahead[:, None] == nodes, 0, front.reached & (lowest ^ lowest[ahead] ^ odd))
        for ahead in neighbours.T
    ]
    return interleave([stored(plane) for plane in planes]).reshape(len(neighbours), -1)


@jax.jit
def routes(neighbours: Array, starts: Array, goals: Array) -> tuple[Array, Array]:
    """The distance [G] of each start from its goal, and `directions` as [chunks, V, words]."""
    chunk = min(len(goals), GOALS_PER_CHUNK)

    def one_chunk(ends: Array) -> tuple[Array, Array]:
        front = search(neighbours, ends[1])
        return distances(front, ends[0], jnp.arange(chunk)), directions(front, neighbours)

    ends = jnp.pad(jnp.stack([starts, goals]), ((0, 0), (0, -len(goals) % chunk)), mode="edge")
    lengths, tables = lax.map(one_chunk, ends.reshape(2, -1, chunk).swapaxes(0, 1))
    return lengths.ravel()[: len(goals)], tables


def closer(tables: Array, agents: Array, nodes: Array) -> Array:
    """Bit a - 1 is set where action a leads `agents` closer from `nodes`."""
    chunk, within = agents // GOALS_PER_CHUNK, agents % GOALS_PER_CHUNK
    words = tables.at[chunk, nodes, (within >> 5) * 4 + (within & 3)].get(**IN_BOUNDS)
    return four_bits(words, within)
