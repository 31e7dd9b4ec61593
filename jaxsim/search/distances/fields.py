"""A wavefront's planes of bits, unpacked into a whole map of distances for each goal."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxsim.bits.bitsets import WORD_BITS
from jaxsim.search.distances import wavefront
from jaxsim.xla.groups import with_group_size
from jaxsim.xla.indexing import IN_BOUNDS

_BITS_OF_A_BYTE = np.arange(8, dtype=np.uint32)[:, None]
_BYTE_SHIFTS = 8 * np.arange(4, dtype=np.uint32)[:, None, None]
_FIRST_OF_EACH_BYTE = 0x01010101


class _Word(NamedTuple):
    """The part of a wavefront that belongs to 32 goals."""

    first: Array  # int32 []: the index of its first goal
    planes: Array  # uint32 [1 + P, V]: `reached`, then `rounds`
    late: Array  # int32 [32], or fewer if there are fewer goals


@jax.jit
def fields(neighbours: Array, node_at: Array, goals: Array) -> Array:
    """int32 [G, H, W]: the distance of every cell from each of the nodes `goals` [G]."""
    size = {
        "item_bytes": wavefront.bytes_per_goal(len(neighbours)),
        "on_cpu": wavefront.goals_per_chunk(len(neighbours)),
    }
    return with_group_size(_fields, neighbours, node_at, goals, **size)


def _fields(most_goals: int, neighbours: Array, node_at: Array, goals: Array) -> Array:
    width, nodes = min(len(goals), WORD_BITS), node_at.ravel()
    firsts = _first_goals(len(goals), width, most_goals)
    in_word, odd = jnp.arange(width, dtype=jnp.int32), nodes // (len(neighbours) // 2)

    def one_word(table: Array, word: _Word) -> tuple[Array, None]:
        arrivals = _arrivals(wavefront.arrival_digits(list(word.planes)), nodes)
        block = wavefront.distance_of(arrivals, odd - jnp.resize(word.late, (4, 8, 1)))
        block = block.reshape(WORD_BITS, -1)[:width]
        return lax.dynamic_update_slice_in_dim(table, block, word.first, 0), None

    def one_chunk(table: Array, firsts: Array) -> tuple[Array, None]:
        front = wavefront.search(neighbours, goals[firsts[:, None] + in_word].ravel())
        planes = jnp.concatenate([front.reached[None], front.rounds]).transpose(2, 0, 1)
        return lax.scan(one_word, table, _Word(firsts, planes, front.late.reshape(-1, width)))

    table, _ = lax.scan(one_chunk, jnp.zeros((len(goals), len(nodes)), jnp.int32), firsts)
    return table.reshape(len(goals), *node_at.shape)


def _first_goals(num_goals: int, width: int, most_goals: int) -> Array:
    """int32 [chunks, words]: the first goal of each word, in equal chunks of up to `most_goals`.

    The last words overlap those before them, so the result needs no trimming or copy.
    """
    num_words, most_words = -(-num_goals // WORD_BITS), most_goals // WORD_BITS
    num_chunks = -(-num_words // most_words)
    words_per_chunk = -(-num_words // num_chunks)
    words = jnp.arange(num_chunks * words_per_chunk, dtype=jnp.int32)
    return jnp.minimum(WORD_BITS * words, num_goals - width).reshape(num_chunks, -1)


def _arrivals(digits: list[Array], nodes: Array) -> Array:
    """uint32 [4, 8, cells]: at [b, r], the number that `digits` [V] spell in their bit 8b + r.

    Eight digits are packed at a time, those of bit 8b + r into byte b of row r. With four goals to
    a word, that quarters the arithmetic and the reads at `nodes` [cells].
    """
    arrivals = jnp.uint32(0)
    for lowest in range(0, len(digits), 8):
        placed = (
            ((digit >> _BITS_OF_A_BYTE) & _FIRST_OF_EACH_BYTE) << place
            for place, digit in enumerate(digits[lowest : lowest + 8])
        )
        packed = sum(placed, jnp.uint32(0))
        by_cell = packed.at[:, nodes].get(**IN_BOUNDS)
        arrivals |= ((by_cell >> _BYTE_SHIFTS) & 0xFF) << lowest
    return arrivals  # type: ignore[no-any-return]
