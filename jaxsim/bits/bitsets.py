"""Sets of small numbers held in the bits of integers: bit i is set if i is a member.

A set that is too large for one word takes several, with member i at `bit_of(i)` of `word_of(i)`.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxsim.xla.fences import stored
from jaxsim.xla.indexing import take

WORD_BITS = 32
_MOST_COMPARED = 32  # words; beyond that, a binary search is faster
EVEN_BITS, ODD_BITS = 0x55555555, 0xAAAAAAAA
_FIRST_OF_EACH_FOUR = 0x11111111


def has_bit(words: Array, bit: Array | int) -> Array:
    return (words >> bit) & 1 == 1


def lacks_bit(words: Array, bit: Array | int) -> Array:
    return (words >> bit) & 1 == 0


def without_bit(words: Array, bit: Array | int) -> Array:
    return words & ~(1 << bit)


def highest_bit(words: Array) -> Array:
    """The largest member of each of the 32-bit `words`, or -1 if it has none."""
    return WORD_BITS - 1 - lax.clz(words)


def lowest_bit(words: Array) -> Array:
    """The smallest member. A number and its negative have only that bit in common."""
    return highest_bit(words & -words)


def word_of(member: Any) -> Any:
    """`member // 32`, without the correction for negative numbers that a division needs."""
    return member >> 5


def bit_of(member: Any) -> Any:
    """`member % 32`."""
    return member & (WORD_BITS - 1)


def members(words: Array) -> Array:
    """How many each set has, as int32."""
    return lax.population_count(words).astype(jnp.int32)


class Ranked(NamedTuple):
    """A large set, whose k-th member is found without listing the others."""

    words: Array  # uint32 [K]
    ends: Array  # int32 [K]: how many members there are up to the end of each word

    @classmethod
    def of(cls, words: Array) -> "Ranked":
        return cls(words, stored(jnp.cumsum(members(words))))

    @property
    def size(self) -> Array:
        return self.ends[-1]

    def at(self, ranks: Array) -> Array:
        """int32: the members that have `ranks` members below them."""
        method = "compare_all" if len(self.words) <= _MOST_COMPARED else "scan"
        numbers = jnp.searchsorted(self.ends[:-1], stored(ranks), side="right", method=method)
        words, ends = (take(each, numbers.astype(jnp.int32)) for each in self)
        ranks, places = ranks - ends + members(words), jnp.zeros_like(words)
        for half in (16, 8, 4, 2, 1):
            below = members(words & (jnp.uint32(1) << places + half) - 1)
            places = jnp.where(below <= ranks, places + half, places)
        return stored((numbers * WORD_BITS + places.astype(jnp.int32)).astype(jnp.int32))


def interleave(planes: list[Array]) -> Array:
    """Four planes of uint32 [...] as uint32 [..., 4], so that one read gives a bit of each plane.

    Bit b of the four planes becomes four adjacent bits, the first plane's lowest. They lie in word
    `interleaved_word(b)`, and start at b rounded down to a multiple of 4.
    """
    words = jnp.arange(4, dtype=jnp.uint32)
    moved = [
        ((plane[..., None] >> words) & _FIRST_OF_EACH_FOUR) << place
        for place, plane in enumerate(planes)
    ]
    return moved[0] | moved[1] | moved[2] | moved[3]


def interleaved_word(member: Array) -> Array:
    """Which of the four words from `interleave` holds `member`."""
    return member & 3


def four_bits(word: Array, member: Array) -> Array:
    """int32: the set of the planes that have `member`, read from its `interleaved_word`."""
    start = (member & (WORD_BITS - 4)).astype(jnp.uint32)
    return ((word >> start) & 0b1111).astype(jnp.int32)
