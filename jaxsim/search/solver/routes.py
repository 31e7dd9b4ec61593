"""The solver's tables of the directions that lead each agent closer, from each node.

They are uint32 [chunks, V, words], for a chunk of agents at a time. At a node, each 32 agents have
four words: the planes of the four directions, as `bitsets.interleave` lays them out.
"""

import jax
import jax.numpy as jnp
from jax import Array

from jaxsim.bits.bitsets import WORD_BITS, four_bits, interleave, interleaved_word, word_of
from jaxsim.grid.actions import NUM_DIRECTIONS
from jaxsim.search.distances import wavefront
from jaxsim.xla.fences import stored
from jaxsim.xla.indexing import IN_BOUNDS


@jax.jit
def routes(
    neighbours: Array, search: wavefront.Search, starts: Array, goals: Array
) -> tuple[Array, Array]:
    """From a finished search of one chunk: the distances [G] from `starts` [G], and the table."""
    front = wavefront.result(search, goals)
    return wavefront.distances(front, starts, jnp.arange(len(goals))), _table(front, neighbours)


def _table(front: wavefront.Wavefront, neighbours: Array) -> Array:
    """uint32 [V, words]: the table of one chunk."""
    nodes = jnp.arange(len(neighbours))[:, None]
    # From an even node a closer one was reached a round earlier; from an odd one, in the same.
    # So the parity of the round is enough to tell a closer neighbour from a farther one.
    odd = jnp.where(nodes < len(neighbours) // 2, 0, ~jnp.uint32(0))
    _, parity, *_ = wavefront.arrival_digits([front.reached, *front.rounds])
    parity = stored(parity)
    planes = [
        jnp.where(ahead[:, None] == nodes, 0, front.reached & (parity ^ parity[ahead] ^ odd))
        for ahead in neighbours.T
    ]
    return interleave([stored(plane) for plane in planes]).reshape(len(neighbours), -1)


def closer(tables: Array, agents: Array, nodes: Array) -> Array:
    """int32 [...]: the set of directions that lead `agents` [...] closer from `nodes` [...]."""
    # If there are several chunks, their size is a power of two, so a shift and a mask divide by it.
    shift = (tables.shape[2] // NUM_DIRECTIONS * WORD_BITS - 1).bit_length()
    chunk, within = agents >> shift, agents & ((1 << shift) - 1)
    word = word_of(within) * NUM_DIRECTIONS + interleaved_word(within)
    return four_bits(tables.at[chunk, nodes, word].get(**IN_BOUNDS), within)
